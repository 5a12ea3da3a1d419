// Formats a Markdown document.
import { serve } from '../harness/serve.mjs';
import { createFromBuffer } from '@dprint/formatter';
import { markdown } from '../inputs/markdown.mjs';

const fileText = markdown(400);

await serve({
  async compute(host) {
    const formatter = createFromBuffer(host.wasm);
    formatter.setConfig({ lineWidth: 80 }, { textWrap: 'always' });
    return () => formatter.formatText({ filePath: 'document.md', fileText });
  },
});
