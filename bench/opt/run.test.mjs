// The benchmark runs, checks its results and prints JSON. Its timings are not asserted.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { getSkipReason, root, runProgram } from '../../tests/support/tools.mjs';

test('compares whole commands on Lua', { skip: getSkipReason('wasm-opt-121') }, async () => {
  const args = [join(root, 'bench/opt/run.mjs'), '--no-setup', '--programs=lua', '--levels=-O1'];
  const { comparisons } = JSON.parse(
    await runProgram(process.execPath, args, { timeout: 600_000 }),
  );
  const [{ addedBytesRatio, runTimes }] = comparisons;
  assert.ok(addedBytesRatio > 0 && addedBytesRatio <= 0.55, `${addedBytesRatio}`);
  assert.deepEqual(
    runTimes.map(({ workload }) => workload),
    ['compute', 'io'],
  );
});
