// Runs the example, and every command and snippet of the README and docs/javascript.md. A
// snippet's `console.log` lines end in a comment with what they print.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getCliPath, root, runProgram } from '../../../tests/support/tools.mjs';
import { saveFile, tempDirectory } from './support/build.mjs';

const runNode = (...args) => runProgram(process.execPath, args, { cwd: tempDirectory });

test('the README, docs/javascript.md and the example', async () => {
  mkdirSync(join(tempDirectory, 'node_modules'));
  symlinkSync(root, join(tempDirectory, 'node_modules/wasm-suspend'));
  symlinkSync(join(root, 'examples'), join(tempDirectory, 'examples'));
  const pages = ['README.md', 'docs/javascript.md'].map((page) => readFileSync(join(root, page)));
  // The README's scripts are what runs this test.
  const blocks = [...pages.join('').matchAll(/^```(\w*)\n(.*?)^```/gms)].filter(
    ([, , code]) => !code.startsWith('scripts/'),
  );
  assert.ok(blocks.length > 0);
  for (const [, language, code] of blocks) {
    if (language === 'sh') {
      const [program, ...args] = code.trim().split(' ');
      assert.equal(program, 'wasm-suspend');
      await runProgram(getCliPath(), args, { cwd: tempDirectory });
    } else {
      const expected = [...code.matchAll(/^console\.log.*\/\/ (.*\n)/gm)].map(([, line]) => line);
      assert.equal(await runNode(saveFile('snippet.mjs', code)), expected.join(''));
    }
  }
  assert.equal(await runNode('examples/state.mjs', 'state.wasm'), '19830.697\n');
});
