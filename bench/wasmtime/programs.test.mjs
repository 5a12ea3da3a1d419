// Real C programs give the original's output on wasmtime, also when they suspend. The benchmark
// checks both, so this runs it once on a debug build.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { getProgram } from '../../corpus/programs.mjs';
import { root, runProgram } from '../../tests/support/tools.mjs';
import { wasmtimeRun } from './parts.mjs';

test('Lua and Boolector suspend on wasmtime', async () => {
  const build = ['test', '--locked', '--workspace', '--no-run', '--test', 'probe'];
  await runProgram('cargo', build, { cwd: root, timeout: 900_000 });
  process.env.BENCH_WASMTIME = join(root, 'target/debug/bench-wasmtime');
  const rows = await wasmtimeRun.measure({
    programs: ['lua', 'boolector'].map(getProgram),
    engines: [],
    builds: ['balanced'],
    redoBinaryen: false,
    stableRunCount: 0,
    rounds: 1,
    sampleCount: 1,
    coldRounds: 1,
  });
  assert.equal(rows.length, 6);
  for (const { cells } of rows) assert.ok('min' in (cells.balanced ?? {}), JSON.stringify(cells));
});
