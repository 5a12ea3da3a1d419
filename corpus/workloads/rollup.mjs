// Parses Rollup's own source, and hashes it as Rollup hashes a chunk.
import { createRequire } from 'node:module';
import { readBytes } from '../harness/platform.mjs';
import { serve } from '../harness/serve.mjs';
import { withFile } from '../harness/substitute.mjs';

const require = createRequire(import.meta.url);
const bytes = readBytes(require.resolve('@rollup/wasm-node/dist/shared/rollup.js'));
const source = new TextDecoder().decode(bytes);

await serve({
  async compute(host) {
    const { parse, xxhashBase16 } = await withFile('bindings_wasm_bg.wasm', host.wasm, () =>
      require('@rollup/wasm-node/dist/native.js'),
    );
    return () => xxhashBase16(parse(source, false, false)) + xxhashBase16(bytes);
  },
});
