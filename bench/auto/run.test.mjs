// The benchmark runs, checks its result and prints JSON. How fast anything is does not matter here.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { getSkipReason, runProgram } from '../../tests/support/tools.mjs';

test('measures each kind of start', { skip: getSkipReason('node24') }, async () => {
  const args = [join(import.meta.dirname, 'run.mjs'), '--programs=duckdb', '--rounds=1'];
  const { duckdb } = JSON.parse(await runProgram(process.execPath, args, { timeout: 600_000 }));
  assert(duckdb.inputBytes >= 10e6);
  for (const kind of ['ahead', 'cached', 'uncached']) assert(duckdb[kind].mainThreadMs > 0, kind);
});
