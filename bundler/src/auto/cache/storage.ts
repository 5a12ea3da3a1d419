// The cache in browsers: Cache Storage. These functions reject if it is unavailable or full.
import { computeDigest, encodeTrailer, MAX_CACHE_SIZE, type Bytes } from './entry.js';

/** Cache Storage takes only HTTP URLs as keys. They are never requested. */
const KEY_PREFIX = 'https://wasm-suspend.invalid/';

export async function readFromStorage(cacheName: string, key: string): Promise<Bytes | undefined> {
  const response = await caches.match(KEY_PREFIX + key, { cacheName });
  return response && new Uint8Array(await response.arrayBuffer());
}

export async function writeToStorage(cacheName: string, key: string, wasm: Bytes): Promise<void> {
  const cache = await caches.open(cacheName);
  const body = new Blob([wasm, encodeTrailer(await computeDigest(wasm), key)]);
  const headers = { 'Content-Length': String(body.size) };
  await cache.put(KEY_PREFIX + key, new Response(body, { headers }));

  let totalSize = 0;
  // The keys are in insertion order.
  for (const request of [...(await cache.keys())].reverse()) {
    if (!request.url.startsWith(KEY_PREFIX)) continue;
    totalSize += Number((await cache.match(request))?.headers.get('Content-Length') ?? 0);
    if (totalSize > MAX_CACHE_SIZE) await cache.delete(request);
  }
}
