// Usage: patched-globals.mjs STEP...
// Runs the steps in order. The shim must work with globals that are replaced or frozen.
import assert from 'node:assert/strict';
import { compile } from './support.mjs';

const NativePromise = Promise;

/** As zone.js and Bluebird have. */
class LibraryPromise {
  #promise;
  constructor(executor) {
    this.#promise = new NativePromise(executor);
  }
  then(...reactions) {
    return new LibraryPromise((resolve) => resolve(this.#promise.then(...reactions)));
  }
  static resolve = (value) => new LibraryPromise((resolve) => resolve(value));
}

function freezeDeeply(value) {
  if (Object(value) !== value || Object.isFrozen(value)) return;
  Object.freeze(value);
  for (const descriptor of Object.values(Object.getOwnPropertyDescriptors(value))) {
    freezeDeeply(descriptor.value);
  }
}

let api;
const steps = {
  package: async () => (api = await import('wasm-suspend')),
  polyfill: () => import('wasm-suspend/polyfill'),
  replace: () => (globalThis.Promise = LibraryPromise),
  freeze: () => [WebAssembly, Promise, Error, Function, Object, Array].forEach(freezeDeeply),
};
for (const step of process.argv.slice(2)) await steps[step]();

const { instantiate, Suspending, SuspendError, promising } = api ?? WebAssembly;
const { Suspender } = api ?? globalThis;
const load = async (name, f) => (await instantiate(compile(name), { m: { f } })).exports;

const exports = await load('summer', new Suspending((x) => Promise.resolve(x)));
assert.deepEqual([Object.keys(exports), await promising(exports.sum)(4)], [['sum'], 10]);
assert.throws(() => exports.sum(1), SuspendError);
const { down } = await load(
  'recurser',
  new Suspending(() => NativePromise.reject(new SyntaxError())),
);
await assert.rejects(promising(down)(3), SyntaxError);

const suspender = new Suspender();
const { sum } = await load(
  'summer',
  suspender.suspendOnReturnedPromise((x) => Promise.resolve(x)),
);
assert.equal(await suspender.returnPromiseOnSuspend(sum)(4), 10);
assert.throws(() => sum(1), /RuntimeError: the Suspender is inactive/);
