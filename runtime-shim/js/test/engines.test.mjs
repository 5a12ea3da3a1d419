// One suite of cases, run natively as the oracle and through the shim on each engine.
import { test } from 'node:test';
import { getSkipReason, runScript } from '../../../tests/support/tools.mjs';
import { bundle, reportOutcomes, saveFile, buildSuiteSource } from './support/build.mjs';

async function collectOutcomes(engine, mode) {
  const print = `(globalThis.print ?? console.log)(JSON.stringify(await run()));`;
  const script = saveFile(`${mode}.mjs`, await bundle((await buildSuiteSource(mode)) + print));
  return JSON.parse(await runScript(engine, script, { timeout: 180_000 }));
}

let oracle;

test('native JSPI on node26', { skip: getSkipReason('node26', 'wast2json') }, async (t) => {
  oracle = await collectOutcomes('node26', 'native');
  await reportOutcomes(t, oracle);
});

for (const engine of ['node20', 'node24', 'node26', 'jsc', 'bun']) {
  test(
    `the shim on ${engine}`,
    { skip: getSkipReason(engine, 'node26', 'wast2json') },
    async (t) => {
      await reportOutcomes(t, await collectOutcomes(engine, 'shim'), oracle);
    },
  );
}
