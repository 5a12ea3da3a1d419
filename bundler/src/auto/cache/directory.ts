// The cache on Node: a file for each entry. These functions throw if the file system fails.
import { getNodeModule } from '../host.js';
import { computeDigestSync, encodeTrailer, MAX_CACHE_SIZE, type Bytes } from './entry.js';

/** Eviction touches no other file, since the user may name any directory. */
const ENTRY_NAME = /^[0-9a-f]{64}\.wasm-suspend(\.[0-9a-f-]{36})?$/;

/** The default is private to the user: whoever can write an entry can run code. */
export function getDefaultDirectory(): string {
  const { join } = getNodeModule('path')!;
  const { WASM_SUSPEND_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = globalThis.process.env;
  if (WASM_SUSPEND_CACHE_DIR) return WASM_SUSPEND_CACHE_DIR;
  const parent = XDG_CACHE_HOME || LOCALAPPDATA || join(getNodeModule('os')!.homedir(), '.cache');
  return join(parent, 'wasm-suspend', 'modules');
}

export function readFromDirectory(directory: string, key: string): Bytes {
  return getNodeModule('fs')!.readFileSync(getEntryPath(directory, key));
}

export function writeToDirectory(directory: string, key: string, wasm: Bytes): void {
  const fs = getNodeModule('fs')!;
  const path = getEntryPath(directory, key);
  const temporaryPath = `${path}.${getNodeModule('crypto')!.randomUUID()}`;
  fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
  try {
    fs.writeFileSync(temporaryPath, wasm);
    fs.appendFileSync(temporaryPath, encodeTrailer(computeDigestSync(wasm), key));
    fs.renameSync(temporaryPath, path);
  } finally {
    fs.rmSync(temporaryPath, { force: true });
  }
  evictEntries(directory);
}

function evictEntries(directory: string): void {
  const fs = getNodeModule('fs')!;
  const newestFirst = fs
    .readdirSync(directory)
    .filter((name) => ENTRY_NAME.test(name))
    .map((name) => getNodeModule('path')!.join(directory, name))
    .map((path) => ({ path, stats: fs.statSync(path) }))
    .sort((left, right) => right.stats.mtimeMs - left.stats.mtimeMs);
  let totalSize = 0;
  for (const { path, stats } of newestFirst) {
    totalSize += stats.size;
    if (totalSize > MAX_CACHE_SIZE) fs.rmSync(path, { force: true });
  }
}

function getEntryPath(directory: string, key: string): string {
  return getNodeModule('path')!.join(directory, `${key}.wasm-suspend`);
}
