// A trap after a resumption lists its wasm callers, as one without a suspension does.
import assert from 'node:assert/strict';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { compile } from './support.mjs';

async function listFrames(f, throughImport) {
  let { run } = new Instance(compile('crasher'), { m: { f } }).exports;
  if (throughImport) ({ run } = new Instance(compile('forwarder'), { m: { f: run } }).exports);
  const error = await promising(run)().catch((error) => error);
  assert.ok(error instanceof WebAssembly.RuntimeError);
  const names = [...error.stack.matchAll(/at (\S+) \(wasm:/g)].map(([, name]) => name);
  return names.filter((name) => !name.startsWith('wasm-suspend.call:'));
}

for (const f of [() => 0, new Suspending(() => 0)]) {
  assert.deepEqual(await listFrames(f), ['crash', 'parse', 'load', 'main']);
  assert.deepEqual(await listFrames(f, true), ['crash', 'parse', 'load', 'main', 'forward']);
}
