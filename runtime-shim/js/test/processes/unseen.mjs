// Without the polyfill, the engine's own API can put a function in a slot unobserved by the shim,
// whenever the host runs.
import assert from 'node:assert/strict';
import { Instance, SuspendError, Suspending, promising } from 'wasm-suspend';
import { compile } from './support.mjs';

const [dispatcher, uninstrumented] = ['dispatcher', 'uninstrumented'].map(compile);

/** Each makes the call that must fail, and has `write` called meanwhile. */
const scenarios = {
  'after a call': async (call, write) => (await call('busy'), write(), call('last')),
  'after a resumed call': async (call, write) => (await call('late'), write(), call('last')),
  'after a trap': async (call, write) => {
    await assert.rejects(call('fails'), WebAssembly.RuntimeError);
    return (write(), call('last'));
  },
  'during a wait': (call, write) => [call('run', 1, 0), write()][0],
  'in an import': (call, write, hooks) => ((hooks.touch = write), call('run', 0, 1)),
  'in an import, after a call of its own': (call, write, hooks) => {
    hooks.touch = () => (call('busy'), write());
    return call('run', 0, 1);
  },
};

for (const [name, runScenario] of Object.entries(scenarios)) {
  let suspensions = 0;
  const hooks = {};
  const m = { f: new Suspending(async () => ++suspensions), touch: () => hooks.touch() };
  const { exports } = new Instance(dispatcher, { m });
  const call = (fn, ...args) => promising(exports[fn])(...args);
  assert.equal(await call('run', 0, 0), 11);

  const write = () => new WebAssembly.Instance(uninstrumented, { m: exports });
  await assert.rejects(runScenario(call, write, hooks), SuspendError, name);
  assert.equal(suspensions, /resumed|wait/.test(name) ? 2 : 1, name);
}
