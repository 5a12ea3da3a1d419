// The commands of docs/benchmark.md. They take minutes, so each runs on one table of one program.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getSkipReason, root, runProgram } from '../tests/support/tools.mjs';

const page = readFileSync(join(root, 'docs/benchmark.md'), 'utf8');
const commands = [...page.matchAll(/^node (bench\/run\.mjs[^#\n]*)/gm)];
const narrow = '--no-setup --only size --programs lua --builds balanced,binaryen121';

test('each command gives a table', { skip: getSkipReason('wasm-opt-121') }, async () => {
  assert.ok(commands.length > 0);
  for (const [, command] of commands) {
    const args = `${command} ${narrow}`.split(/ +/);
    const printed = await runProgram(process.execPath, args, { cwd: root });
    assert.match(printed, /^\| lua +\| +272 kB \| +\+\d+% \| +\+\d+% \|/m, command);
  }
});
