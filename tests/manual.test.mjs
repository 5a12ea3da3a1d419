// Checks docs/how-it-works.md against the transformer, a command of docs/testing.md, and the
// manual's links.
import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { getCliPath, root, runProgram } from './support/tools.mjs';

const words = (wat) =>
  wat
    .replace(/;;.*|\(;.*?;\)/g, '')
    .replaceAll('wasm-suspend.', '')
    .trim()
    .split(/\s+/);

test('the function shown after the transform is the real output', async (t) => {
  const page = readFileSync(join(root, 'docs/how-it-works.md'), 'utf8');
  const [before, after] = [...page.matchAll(/^```wat\n(.*?)^```/gms)].map(([, wat]) => wat);
  const directory = mkdtempSync(join(tmpdir(), 'manual-'));
  t.after(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'sum.wat'), before);
  const output = await runProgram(getCliPath(), ['--wat', join(directory, 'sum.wat')]);
  const [, body] = output.match(/^ {2}\(func \$sum .*?\n(.*?)^ {2}\)/ms);
  assert.deepEqual(words(after), words(body));
});

test('the long memory test of docs/testing.md runs, with fewer rounds', async () => {
  const page = readFileSync(join(root, 'docs/testing.md'), 'utf8');
  const args = page.match(/^SOAK=\d+ node (.*)/m)[1].split(' ');
  const printed = await runProgram(process.execPath, args, { cwd: root, env: { SOAK: '20000' } });
  assert.match(printed, /(ok \d+ -|✔) flat on node20/);
});

test('every link in the manual leads to a file', () => {
  const pages = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  for (const page of ['README.md', ...pages.map((name) => `docs/${name}`)]) {
    const prose = readFileSync(join(root, page), 'utf8').replace(/^```.*?^```|`.*?`/gms, '');
    for (const [, target] of prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      assert.ok(existsSync(join(root, dirname(page), target)), `${page} links to ${target}`);
    }
  }
});
