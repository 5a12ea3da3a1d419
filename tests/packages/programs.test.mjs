// The output of real toolchains, with unchanged glue, through `auto` and through the Vite plugin.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { build } from 'vite';
import { getSkipReason, runScript } from '../support/tools.mjs';
import { openPage, startServer } from './support/browser.mjs';
import { importPlugin } from './support/bundlers.mjs';
import { buildJco, buildPthread, buildWasmBindgen } from './support/programs.mjs';
import { createProject } from './support/project.mjs';

const programs = {
  'jco, with every module inlined': { buildFiles: () => buildJco(1), expected: [305, 2] },
  'jco, with its main module in a file': { buildFiles: () => buildJco(6000), expected: [305, 2] },
  'wasm-bindgen': {
    buildFiles: buildWasmBindgen,
    tools: ['cargo-wasm32'],
    expected: ['record 1,missing,record 3;record 7,record 8,record 9', 6],
  },
  'Emscripten with pthreads': { buildFiles: buildPthread, tools: ['emcc'], expected: [1824, 9] },
};

const show = '.then((result) => { document.body.textContent = JSON.stringify(result); });';
const pages = {
  'index.html': '<script type="module" src="/main.js"></script>',
  'main.js': `import run from './run.js'; run()${show}`,
  'auto.html': '<script type="module" src="/page.js"></script>',
  'page.js': "import 'wasm-suspend/auto'; import './main.js';",
  'node.js': "import run from './run.js'; console.log(JSON.stringify(await run()));",
};

for (const [name, { buildFiles, tools = [], expected }] of Object.entries(programs)) {
  describe(
    name,
    { skip: getSkipReason('wat2wasm', 'node24', 'node26', 'chromium', ...tools) },
    () => {
      let root;
      before(async () => {
        root = createProject({ ...pages, ...(await buildFiles()) });
      });
      const createConfig = (rest) => ({
        root,
        logLevel: 'error',
        worker: { format: 'es' },
        ...rest,
      });

      test('`auto` on Node 24 gives the result of native JSPI', async () => {
        for (const [engine, flags] of [
          ['node26', []],
          ['node24', ['--import=wasm-suspend/auto']],
        ]) {
          const printed = await runScript(engine, join(root, 'node.js'), {
            flags,
            cwd: root,
            timeout: 60_000,
          });
          assert.deepEqual(JSON.parse(printed), expected, engine);
        }
      });

      test('`auto` works in a browser without JSPI', async (t) => {
        const config = createConfig({
          build: { rolldownOptions: { input: join(root, 'auto.html') } },
        });
        await build(config);
        const address = await startServer(t, 'preview', config);
        const { text } = await openPage(t, `${address}auto.html`, { jspi: false });
        assert.deepEqual(JSON.parse(await text()), expected);
      });

      for (const kind of ['dev', 'preview']) {
        test(`the Vite plugin works with and without JSPI (${kind})`, async (t) => {
          const config = createConfig({ plugins: [(await importPlugin('vite', root))()] });
          if (kind === 'preview') await build(config);
          const address = await startServer(t, kind, config);
          for (const jspi of [false, true]) {
            const { text } = await openPage(t, address, { jspi });
            assert.deepEqual(JSON.parse(await text()), expected);
          }
        });
      }
    },
  );
}
