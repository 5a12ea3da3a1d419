// Renders a drawing to PNG.
import { serve } from '../harness/serve.mjs';
import { Resvg, initWasm } from '@resvg/resvg-wasm';
import { drawing } from '../inputs/drawing.mjs';

const svg = drawing(40);

await serve({
  async compute(host) {
    await initWasm(host.wasm);
    return () => {
      const renderer = new Resvg(svg);
      const image = renderer.render();
      const png = image.asPng();
      image.free();
      renderer.free();
      return png;
    };
  },
});
