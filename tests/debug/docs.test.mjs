// Runs the commands of docs/debugging.md.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { getCliPath, getSkipReason, root, runProgram, getToolPath } from '../support/tools.mjs';
import { build } from './build.mjs';

test('the commands on the debugging page work', { skip: getSkipReason('emcc') }, async (t) => {
  const cwd = await build(t, ['-g']);
  const page = readFileSync(join(root, 'docs/debugging.md'), 'utf8');
  const script = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
  const PATH = [
    dirname(getCliPath()),
    dirname(getToolPath('llvm-dwarfdump')),
    process.env.PATH,
  ].join(delimiter);
  assert.match(await runProgram('sh', ['-ec', script], { cwd, env: { PATH } }), /No errors/);

  const module = new WebAssembly.Module(readFileSync(join(cwd, 'out.wasm')));
  const [url] = WebAssembly.Module.customSections(module, 'sourceMappingURL');
  assert.equal(Buffer.from(url, 1).toString(), 'out.wasm.map');
  assert.ok(existsSync(join(cwd, 'out.wasm.map')));
});
