// ruby.wasm, which uses Asyncify for its own fibers, exceptions and collector, waits for its input.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { getCliPath, getSkipReason, root, runProgram, runScript } from '../support/tools.mjs';

const original = join(root, 'corpus/node_modules/@ruby/3.4-wasm-wasi/dist/ruby.wasm');
const script = join(import.meta.dirname, 'ruby/run.mjs');

test(
  "Ruby gives native JSPI's results on node20",
  { skip: getSkipReason('node20', 'node26') },
  async (t) => {
    const directory = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
    t.after(() => rmSync(directory, { recursive: true }));
    await runProgram(join(root, 'scripts/install-packages'), [join(root, 'corpus')], {
      timeout: 600_000,
    });
    const transformed = join(directory, 'ruby.wasm');
    await runProgram(getCliPath(), [original, '-o', transformed], { timeout: 600_000 });

    const expected = JSON.parse(await runScript('node26', script, { args: [original] }));
    assert.deepEqual(
      [expected.status, expected.suspensions, expected.lines.at(-2)],
      [0, 11, 'end nil'],
    );
    const options = {
      args: [transformed],
      flags: ['--import', 'wasm-suspend/polyfill'],
      cwd: root,
    };
    assert.deepEqual(JSON.parse(await runScript('node20', script, options)), expected);
  },
);
