// A guest that uses Asyncify for its own tasks also waits for the host, under the default ABI.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { getCliPath, getSkipReason, root, getToolPath } from '../support/tools.mjs';

const { Suspending, instantiate, promising } = await import(join(root, 'dist/index.js'));

const GUESTS = {
  'goroutines.wat': [5, 6, 0, 10, 0, 12, 0, 15],
  'setjmp.wat': [0, 10, 20, 1, 0xabc0, 99],
};
const INSTRUMENTERS = { Binaryen: () => getToolPath('wasm-opt-121'), 'wasm-suspend': getCliPath };

for (const [guest, expected] of Object.entries(GUESTS)) {
  for (const [name, getPath] of Object.entries(INSTRUMENTERS)) {
    test(`${guest}, instrumented by ${name}`, { skip: getSkipReason('wasm-opt-121') }, async () => {
      const source = join(root, 'tests/asyncify/guests', guest);
      const args = [source, '--asyncify', '--pass-arg=asyncify-ignore-imports', '-all', '-o', '-'];
      const wasm = execFileSync(getCliPath(), [], { input: execFileSync(getPath(), args) });
      const logged = [];
      const log = new Suspending(async (value) => void logged.push(await value));
      const { instance } = await instantiate(wasm, { env: { log } });
      const finished = promising(instance.exports.run)();
      assert.deepEqual(logged, []);
      await finished;
      assert.deepEqual(logged, expected);
    });
  }
}
