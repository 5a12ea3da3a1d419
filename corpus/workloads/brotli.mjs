// Compresses a document, and checks that it comes back.
import { serve } from '../harness/serve.mjs';
// By path, since the package's entry points load the module by themselves.
import init, { compress, decompress } from '../node_modules/brotli-wasm/pkg.web/brotli_wasm.js';
import { markdown } from '../inputs/markdown.mjs';

const document = new TextEncoder().encode(markdown(40));

await serve({
  async compute(host) {
    await /** @type {any} */ (init)(host.wasm);
    return () => {
      const restored = decompress(compress(document, { quality: 5 }));
      return compress(restored, { quality: 11 });
    };
  },
});
