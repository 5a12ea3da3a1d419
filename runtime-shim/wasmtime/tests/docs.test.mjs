// Runs the commands of docs/rust.md. Its Rust snippets are doctests of the crate.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { getSkipReason, root, runProgram } from '../../../tests/support/tools.mjs';

const page = readFileSync(join(root, 'docs/rust.md'), 'utf8');
const [wasi, demo, ...untested] = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
const shell = (block) =>
  runProgram('sh', ['-ec', `exec 2>&1\n${block}`], { cwd: root, timeout: 900_000 });

test('the demo prints the result of the proposal', async () => {
  assert.deepEqual(untested, []);
  assert.match(await shell(demo), /^19830\.697$/m);
});

test('a WASI command waits for its reads and sleeps', { skip: getSkipReason('zig') }, async () => {
  const [, waits] = /^1 one\n2 two\nthe command waited (\d+) times$/m.exec(await shell(wasi)) ?? [];
  // Two sleeps, and two reads that may be ready at once.
  assert.ok(Number(waits) >= 2, waits);
});

test('the crate enables a collector, without which `Engine::default()` panics', async () => {
  // The workspace's other crates and the tests enable one too, so a Rust test could not fail.
  const args = ['tree', '--locked', '-p', 'wasm-suspend-wasmtime', '--no-default-features'];
  const format = ['--edges', 'normal', '--depth', '1', '--format', '{p} {f}'];
  assert.match(
    await runProgram('cargo', [...args, ...format], { cwd: root }),
    / wasmtime v.*gc-copying/,
  );
});
