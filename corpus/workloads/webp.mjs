// Encodes a picture, with loss and without.
import { serve } from '../harness/serve.mjs';
import createEncoder from '@jsquash/webp/codec/enc/webp_enc.js';
import { defaultOptions } from '@jsquash/webp/meta.js';
import { seeded } from '../inputs/random.mjs';

const SIZE = 320;
const random = seeded();
const pixels = new Uint8Array(SIZE * SIZE * 4).map((_, index) => {
  const [channel, x, y] = [index % 4, (index >> 2) % SIZE, Math.floor(index / 4 / SIZE)];
  const rings = ((x * x + y * y * (channel + 1)) >> 7) % 200;
  return channel === 3 ? 255 : rings + ((x ^ y) & 32) + random(8);
});

await serve({
  async compute(host) {
    const encoder = await createEncoder({ wasmBinary: host.wasm.buffer });
    /** @type {(options: object) => Uint8Array} */
    const encode = (options) =>
      encoder.encode(pixels, SIZE, SIZE, { ...defaultOptions, ...options }) ?? new Uint8Array();
    return () => {
      const [lossy, lossless] = [encode({ method: 6 }), encode({ lossless: 1, method: 2 })];
      const both = new Uint8Array(lossy.length + lossless.length);
      both.set(lossy);
      both.set(lossless, lossy.length);
      return both;
    };
  },
});
