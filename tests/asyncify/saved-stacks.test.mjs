// Users' buffers are fixed, so on real programs no saved stack may be larger than Binaryen's.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import '../../corpus/fetch.mjs';
import { runAsyncify } from '../../bench/lib/binaryen.mjs';
import { execute } from '../../corpus/execute.mjs';
import { getProgram } from '../../corpus/programs.mjs';
import { getCliPath, getSkipReason, runProgram } from '../support/tools.mjs';
import { watching } from './watching.mjs';

const tempDirectory = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
after(() => rmSync(tempDirectory, { recursive: true }));

const sum = (numbers) => numbers.reduce((total, next) => total + next);

for (const subject of ['sqlite', 'quickjs', 'lua'].map(getProgram)) {
  test(subject.name, { skip: getSkipReason('node20', 'wasm-opt-121') }, async (t) => {
    const watch = (wasm) => {
      const request = { workload: 'io', driver: 'asyncify', pause: 'microtask', wasm };
      return watching((flags) => execute('node20', subject, request, flags));
    };
    const theirs = await watch(runAsyncify('121', subject.wasm, { redo: false }).wasm);
    assert.ok(theirs.saved.length >= 10);

    for (const goal of ['balanced', 'speed']) {
      const wasm = join(tempDirectory, `${subject.name}.wasm`);
      await runProgram(getCliPath(), [subject.wasm, '-o', wasm, '--asyncify', '--optimize', goal]);
      const { outcome, saved } = await watch(wasm);
      assert.equal(outcome.checksum, theirs.outcome.checksum);
      assert.equal(saved.length, theirs.saved.length);
      const worst = saved.reduce((most, bytes, i) => Math.max(most, bytes / theirs.saved[i]), 0);
      const mean = sum(saved) / sum(theirs.saved);
      t.diagnostic(
        `${goal}: ${saved.length} stacks, ${mean.toFixed(2)} of Binaryen's, at worst ${worst.toFixed(2)}`,
      );
      assert.ok(worst <= 1, `a stack is ${worst} times Binaryen's`);
    }
  });
}
