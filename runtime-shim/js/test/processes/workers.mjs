// Two workers that share a module and a memory each suspend in their entry function. Neither
// resumes before both have suspended.
import 'wasm-suspend/polyfill';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { compile } from './support.mjs';

if (isMainThread) {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  const module = compile('threaded');
  const workers = [10, 20].map(
    (x) => new Worker(new URL(import.meta.url), { workerData: { module, memory, x } }),
  );
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  workers.forEach((worker, i) => worker.postMessage(i + 1));
  await Promise.all(workers.map((worker) => once(worker, 'exit')));
  assert.equal(new Int32Array(memory.buffer)[0], 33);
} else {
  const { module, memory, x } = workerData;
  const f = new WebAssembly.Suspending(async () => {
    parentPort.postMessage('suspended');
    return (await once(parentPort, 'message'))[0];
  });
  const { exports } = await WebAssembly.instantiate(module, { m: { f, memory } });
  await WebAssembly.promising(exports.run)(x);
}
