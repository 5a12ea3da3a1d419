// Programs that were built for native JSPI run with their glue untouched, in Node and in browsers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getSkipReason, runScript } from '../../../tests/support/tools.mjs';
import { visitPage } from './support/browsers.mjs';
import {
  bundle,
  reportOutcomes,
  saveFile,
  tempDirectory,
  buildSuiteSource,
} from './support/build.mjs';
import { buildPrograms, checkPrograms, sqliteDirectory } from './support/programs.mjs';

let built;

test('SQLite and C++ on node20', { skip: getSkipReason('node20', 'em++') }, async () => {
  await (built ??= buildPrograms());
  const script = await bundle(`
    import { readFileSync } from 'node:fs';
    import { runPrograms } from './programs/run.mjs';
    const sqlite = { directory: process.argv[2], wasmBinary: readFileSync('sqlite.wasm') };
    console.log(JSON.stringify(await runPrograms({ sqlite, cpp: { glue: './main.mjs' } })));`);
  const options = { args: [sqliteDirectory], cwd: tempDirectory };
  checkPrograms(JSON.parse(await runScript('node20', saveFile('node.mjs', script), options)));
});

async function buildPage() {
  await (built ??= buildPrograms());
  const programs = `
    import { runPrograms } from './programs/run.mjs';
    const wasmBinary = await (await fetch('sqlite.wasm')).arrayBuffer();
    const locations = { sqlite: { directory: '/sqlite', wasmBinary }, cpp: { glue: './main.mjs' } };
    const programs = await runPrograms(locations);`;
  saveFile('worker.mjs', await bundle(`${programs} postMessage(programs);`));
  const page = `${await buildSuiteSource('shim')} ${programs}
    const worker = new Worker('worker.mjs', { type: 'module' });
    const { data } = await new Promise((onmessage, onerror) => Object.assign(worker, { onmessage, onerror }));
    export default { programs, inWorker: data, outcomes: await run(), suspended: !!defaultCompanion };`;
  saveFile('page.mjs', await bundle(page));
  saveFile(
    'index.html',
    `<!doctype html><meta charset="utf-8"><script type="module">
      const result = await import('./page.mjs').then((page) => page.default, (error) => ({ error: error.message }));
      fetch('/', { method: 'POST', body: JSON.stringify(result) });
    </script>`,
  );
}

const tools = { chromium: ['chromium'], webkit: ['webkit-driver', 'xvfb-run'] };
let page;

for (const [browser, needed] of Object.entries(tools)) {
  const options = { skip: getSkipReason('em++', 'wast2json', ...needed), timeout: 600_000 };
  test(`SQLite, C++ and all cases in ${browser}`, options, async (t) => {
    await (page ??= buildPage());
    const result = await visitPage(t, browser, { tempDirectory, sqlite: sqliteDirectory });
    assert.deepEqual([result.error, result.suspended], [undefined, true]);
    checkPrograms(result.programs);
    checkPrograms(result.inWorker);
    await reportOutcomes(t, result.outcomes);
  });
}
