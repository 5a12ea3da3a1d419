import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { bundle } from './support/build.mjs';

test('the shim with its polyfill and companion is at most 16 kB minified and gzipped', async (t) => {
  const everything = `import 'wasm-suspend/polyfill'; export * from 'wasm-suspend';`;
  const code = await bundle(everything, { minify: true, external: [] });
  const { length } = gzipSync(code, { level: 9 });
  t.diagnostic(`${length} bytes`);
  assert.ok(length <= 16_000, `${length} bytes`);
});
