// The benchmark runs, checks its results and prints JSON. How fast anything is does not matter here.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { getSkipReason, root, runProgram } from '../../tests/support/tools.mjs';

test(
  'measures each workload',
  { skip: getSkipReason('node20', 'wasm-opt-121', 'zig') },
  async () => {
    const selection = [
      '--programs=lua',
      '--engines=node20',
      '--builds=balanced',
      '--variants=near',
    ];
    const args = [join(root, 'bench/coroutines/run.mjs'), '--no-setup', ...selection];
    const results = JSON.parse(await runProgram(process.execPath, args, { timeout: 600_000 }));
    const measured = ({ rows }) => rows.filter(({ cells }) => cells.balanced.min > 0).length;
    const parts = [results.switchNanoseconds, results.bytes, results.runMilliseconds];
    assert.deepEqual(parts.map(measured), [5, 6, 1]);
  },
);
