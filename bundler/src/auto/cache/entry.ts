// The format of a cache entry: the transformed module, then its SHA-256 and the entry's key in
// hexadecimal. A damaged module may still validate, so every read checks both.
import { decodeUtf8, encodeUtf8 } from '../../transformer/utf8.js';
import { getNodeModule } from '../host.js';

export type Bytes = Uint8Array<ArrayBuffer>;

/** The limit on the total size of a cache's entries, in bytes. The oldest are evicted first. */
export const MAX_CACHE_SIZE = 512 << 20;

const TRAILER_LENGTH = 128;

export async function computeDigest(bytes: Uint8Array): Promise<string> {
  // Web Crypto first copies its input, which takes Node longer than to hash it in place.
  if (getNodeModule('crypto')) return computeDigestSync(bytes);
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes as Bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Needs Node's modules. */
export function computeDigestSync(bytes: Uint8Array): string {
  return getNodeModule('crypto')!.createHash('sha256').update(bytes).digest('hex');
}

export function encodeTrailer(wasmDigest: string, key: string): Bytes {
  return encodeUtf8(wasmDigest + key) as Bytes;
}

export function getEntryWasm(entry: Bytes): Bytes {
  return entry.subarray(0, -TRAILER_LENGTH);
}

export function isEntryIntact(entry: Bytes, wasmDigest: string, key: string): boolean {
  return decodeUtf8(entry.subarray(-TRAILER_LENGTH)) === wasmDigest + key;
}
