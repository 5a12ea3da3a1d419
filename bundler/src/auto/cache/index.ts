// Keeps transformed modules across runs. Any failure here is a cache miss.
import transformerDigest from '../../transformer/digest.js';
import type { Options } from '../../transformer/types.js';
import { encodeUtf8 } from '../../transformer/utf8.js';
import { getNodeModule } from '../host.js';
import { getDefaultDirectory, readFromDirectory, writeToDirectory } from './directory.js';
import { computeDigest, computeDigestSync, getEntryWasm, isEntryIntact } from './entry.js';
import type { Bytes } from './entry.js';
import { readFromStorage, writeToStorage } from './storage.js';

/** Identifies an entry. It can be posted to a worker. */
export interface CacheAddress {
  kind: 'directory' | 'storage';
  /** The directory, or the name of the cache. */
  location: string;
  key: string;
}

export interface CacheQuery {
  /** The `cache` option. */
  cache: string | boolean | undefined;
  bytes: Uint8Array;
  options: Options;
}

export interface CacheResult {
  /** Where to write the module after a miss. Absent if there is no cache. */
  address?: CacheAddress;
  module?: WebAssembly.Module;
}

export async function readCache(
  query: CacheQuery,
  compile: (wasm: Bytes) => Promise<WebAssembly.Module>,
): Promise<CacheResult> {
  let address: CacheAddress | undefined;
  try {
    const store = selectStore(query);
    if (!store) return {};
    const key = await computeDigest(encodeKey(await computeDigest(query.bytes), query));
    address = { ...store, key };
    const read = store.kind === 'directory' ? readFromDirectory : readFromStorage;
    const entry = await read(store.location, key);
    if (!entry) return { address };
    // The engine compiles while the digest is computed.
    const pendingModule = compile(getEntryWasm(entry)).catch(() => undefined);
    const isIntact = isEntryIntact(entry, await computeDigest(getEntryWasm(entry)), key);
    return { address, module: isIntact ? await pendingModule : undefined };
  } catch {
    return { address };
  }
}

/** Cache Storage has no synchronous interface, so this serves only Node. */
export function readCacheSync(
  query: CacheQuery,
  compile: (wasm: Bytes) => WebAssembly.Module,
): CacheResult {
  let address: CacheAddress | undefined;
  try {
    const store = selectStore(query);
    if (store?.kind !== 'directory') return {};
    const key = computeDigestSync(encodeKey(computeDigestSync(query.bytes), query));
    address = { ...store, key };
    const entry = readFromDirectory(store.location, key);
    const wasm = getEntryWasm(entry);
    if (!isEntryIntact(entry, computeDigestSync(wasm), key)) return { address };
    return { address, module: compile(wasm) };
  } catch {
    return { address };
  }
}

/** A directory has been written by the time this returns. It never rejects. */
export async function writeCache(
  { kind, location, key }: CacheAddress,
  wasm: Bytes,
): Promise<void> {
  try {
    await (kind === 'directory' ? writeToDirectory : writeToStorage)(location, key, wasm);
  } catch {
    // The next run transforms again.
  }
}

function selectStore({ cache }: CacheQuery): Omit<CacheAddress, 'key'> | undefined {
  if (cache === false) return undefined;
  const location = typeof cache === 'string' ? cache : undefined;
  if (getNodeModule('fs'))
    return { kind: 'directory', location: location ?? getDefaultDirectory() };
  return globalThis.caches && { kind: 'storage', location: location ?? 'wasm-suspend' };
}

function encodeKey(inputDigest: string, { options }: CacheQuery): Uint8Array {
  return encodeUtf8(JSON.stringify([inputDigest, options, transformerDigest]));
}
