// Runs the standard's own tests, from checkouts that environment variables name:
//
//   WASM_SPEC_DIRECTORY  WebAssembly/spec
//   JSPI_SPEC_DIRECTORY  WebAssembly/js-promise-integration
//   WPT_DIRECTORY        web-platform-tests/wpt
//
// Each test that passes on the engine alone must pass with the polyfill and with `auto`.
import assert from 'node:assert/strict';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runScript } from '../support/tools.mjs';

// Node 24 has no JSPI, so there a module for the polyfill is transformed first.
const jspi = {
  oracle: 'node26',
  modes: ['transformed', 'auto'],
  harness: 'test/harness',
  api: 'test/js-api',
};
const suites = {
  WASM_SPEC_DIRECTORY: { ...jspi, oracle: 'node24', modes: ['polyfill', 'auto'], files: '**' },
  JSPI_SPEC_DIRECTORY: { ...jspi, files: 'js-promise-integration' },
  WPT_DIRECTORY: { ...jspi, harness: 'resources', api: 'wasm/jsapi', files: 'jspi' },
};

for (const [variable, { oracle, modes, harness, api, files }] of Object.entries(suites)) {
  const checkout = process.env[variable];
  test(
    `${api}/${files} of ${variable}`,
    { skip: !checkout && `${variable} is not set` },
    async (t) => {
      const directory = join(checkout, api);
      async function runFile(engine, mode, file) {
        const args = [
          mode,
          join(checkout, harness, 'testharness.js'),
          directory,
          join(directory, file),
        ];
        const output = await runScript(engine, join(import.meta.dirname, 'run-file.mjs'), { args });
        return JSON.parse(output.trimEnd().split('\n').at(-1));
      }
      const countPasses = (results) => Object.values(results).filter((error) => !error).length;
      const passCounts = { native: 0 };
      const regressions = [];
      // The tests of limits take minutes and gigabytes.
      const exclude = ['limits.any.js'];
      for (const file of globSync(`${files}/*.any.js`, { cwd: directory, exclude })) {
        const expected = await runFile(oracle, 'native', file);
        passCounts.native += countPasses(expected);
        for (const mode of modes) {
          const actual = await runFile('node24', mode, file);
          passCounts[mode] = (passCounts[mode] ?? 0) + countPasses(actual);
          for (const name of Object.keys({ ...expected, ...actual })) {
            if (expected[name] || actual[name] === null) continue;
            regressions.push(`${mode}: ${file}: ${name}: ${actual[name] ?? 'did not finish'}`);
          }
        }
      }
      t.diagnostic(JSON.stringify(passCounts));
      assert.ok(passCounts.native > 0);
      assert.deepEqual(regressions, []);
    },
  );
}
