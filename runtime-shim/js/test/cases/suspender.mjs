// The Suspender proposal, which no engine implements.
import { Suspender } from 'wasm-suspend';
import { adder, catcher, passThrough, summer } from '../support/modules.mjs';
import {
  getBytes,
  createDeferred,
  assertEqual,
  load,
  loadOriginal,
  promising,
} from '../support/suite.mjs';
import {
  assertRejects,
  shimTest as test,
  suspending,
  assertThrows,
  waitTicks,
  wat,
} from '../support/suite.mjs';

const { LinkError, RuntimeError, SuspendError } = WebAssembly;

/** Wraps the import `f` and the export `name` with one Suspender. */
function loadWithSuspender(source, f, name = 'run', suspender = new Suspender()) {
  const exports = load(source, { m: { f: suspender.suspendOnReturnedPromise(f), g: () => -1 } });
  return { suspender, exports, run: suspender.returnPromiseOnSuspend(exports[name]) };
}

const example = wat(`(module
  (import "js" "init_state" (func $init_state (result f64)))
  (import "js" "compute_delta" (func $compute_delta (result f64)))
  (global $state (mut f64) (f64.const 0))
  (func $init (global.set $state (call $init_state)))
  (start $init)
  (func (export "get_state") (result f64) (global.get $state))
  (func (export "update_state") (result f64)
    (global.set $state (f64.add (global.get $state) (call $compute_delta)))
    (global.get $state)))`);

test('the example runs on the globals, and unwrapped exports work meanwhile', async () => {
  assertEqual([globalThis.Suspender, 'Suspender' in WebAssembly], [Suspender, false]);
  const suspender = new Suspender();
  const js = {
    init_state: suspender.suspendOnReturnedPromise(() => 2.71),
    compute_delta: suspender.suspendOnReturnedPromise(async () => 19827.987),
  };
  const { exports } = (await WebAssembly.instantiate(getBytes(example), { js })).instance;
  const update = suspender.returnPromiseOnSuspend(exports.update_state);
  const first = update();
  assertEqual(exports.get_state(), 2.71);
  assertThrows(update, RuntimeError, /is suspended/);
  assertEqual([await first, await update()], [19830.697, 39658.684]);
});

test('a call that does not suspend returns or throws at once', () => {
  assertEqual(loadWithSuspender(adder, () => '2').run(1), 3);
  const { run } = loadWithSuspender(adder, (x) => JSON.parse(x ? '' : '5'));
  assertThrows(() => run(1), SyntaxError);
  assertEqual(run(0), 5);
});

test('one computation at a time, whichever wrapper starts it', async () => {
  let reenter = false;
  const first = loadWithSuspender(adder, (x) => (reenter ? second.run(x) : Promise.resolve(1)));
  const second = loadWithSuspender(adder, () => 2, 'run', first.suspender);
  const pending = first.run(1);
  assertThrows(() => second.run(1), RuntimeError, /is suspended/);
  assertEqual([await pending, second.run(1)], [2, 3]);
  reenter = true;
  assertThrows(() => first.run(1), RuntimeError, /is active/);
  assertEqual(second.run(1), 3);
});

test('a rejection is thrown by the import, and else rejects the call', async () => {
  const reason = new Error('no');
  assertEqual(await loadWithSuspender(catcher, () => Promise.reject(reason)).run(1), -1);
  const { run } = loadWithSuspender(adder, (x) => (x ? Promise.reject(reason) : 7));
  assertEqual(await assertRejects(run(1)), [reason]);
  assertEqual(run(0), 7);
});

test('only a genuine promise suspends', async () => {
  class Subclass extends Promise {}
  const { run } = loadWithSuspender(passThrough, (value) => value);
  const thenable = { then: () => JSON.parse('') };
  const fakes = [thenable, Object.create(Promise.prototype), new Proxy(Promise.resolve(), {})];
  for (const value of fakes) assertEqual(run(value), value);
  const ownThen = Object.assign(Promise.resolve(1), thenable);
  for (const promise of [Subclass.resolve(1), ownThen]) {
    const result = run(promise);
    assertEqual([result === promise, await result], [false, 1]);
  }
  const promise = Promise.resolve();
  const thrower = loadWithSuspender(passThrough, () => {
    throw promise;
  });
  assertEqual(assertThrows(thrower.run), promise);
});

test(
  'a promise of another realm suspends',
  async () =>
    assertEqual(
      await loadWithSuspender(adder, () => globalThis.otherRealm.Promise.resolve(2)).run(1),
      3,
    ),
  ['realms'],
);

test('a promise outside the Suspender traps after the import ran, past any handler', () => {
  let calls = 0;
  const { exports, run } = loadWithSuspender(catcher, (x) => (calls++, x ? Promise.resolve(1) : 4));
  const error = assertThrows(() => exports.run(1), RuntimeError, /is inactive/);
  assertEqual([calls, exports.run(0), run(0)], [1, 4, 4]);
  assertEqual(error.stack.includes('unreachable'), false);
});

test('a JavaScript frame traps, and the failed check changes nothing', async () => {
  const { suspender, exports } = loadWithSuspender(adder, async () => 1);
  const outer = load(adder, { m: { f: (x) => exports.run(x) } });
  assertThrows(suspender.returnPromiseOnSuspend(outer.run), RuntimeError, /through import m\.f/);
  const f = async () => (assertThrows(() => exports.run(1), RuntimeError, /through JavaScript/), 5);
  assertEqual(await loadWithSuspender(summer, f, 'sum', suspender).run(2), 10);
});

test('wrapping the wrong thing is a TypeError', () => {
  const { suspender, exports } = loadWithSuspender(adder, () => 1);
  assertThrows(() => suspender.returnPromiseOnSuspend(() => {}), TypeError);
  assertThrows(() => suspender.returnPromiseOnSuspend({}), TypeError);
  assertThrows(() => suspender.suspendOnReturnedPromise(1), TypeError);
  assertThrows(() => suspender.suspendOnReturnedPromise(exports.run), TypeError, /externref/);
  const wrapped = suspender.suspendOnReturnedPromise(() => {});
  assertThrows(() => suspender.returnPromiseOnSuspend(wrapped), TypeError);
});

const anyResults = wat(`(module
  (import "m" "f" (func $f (result i64)))
  (func (export "none") (drop (call $f)))
  (func (export "two") (result i64 i64) (call $f) (call $f)))`);

test('an export may have any number of results', async () => {
  assertEqual(await loadWithSuspender(anyResults, async () => 1n, 'none').run(), undefined);
  assertEqual(await loadWithSuspender(anyResults, async () => -1n, 'two').run(), [-1n, -1n]);
});

test('a wrapper that counts as a wasm function links only under its own type', () => {
  const { run, suspender } = loadWithSuspender(adder, () => 1);
  assertThrows(() => load(adder, { m: { f: run } }), LinkError, /m\.f has the wrong type/);
  assertThrows(() => load(passThrough, { m: { f: run } }), LinkError);
  const f = suspender.suspendOnReturnedPromise(load(passThrough, { m: { f: () => {} } }).run);
  assertThrows(() => load(adder, { m: { f } }), LinkError);
});

test('n suspensions take n + 1 ticks', async () => {
  let tick = 0;
  const clock = (async () => {
    while (tick < 20) (await null, tick++);
  })();
  const { run } = loadWithSuspender(summer, () => Promise.resolve(1), 'sum');
  assertEqual(await run(6).then((sum) => [sum, tick]), [6, 7]);
  await clock;
});

test('arguments convert once, before the state is looked at', async () => {
  const { run } = loadWithSuspender(adder, async () => 1);
  const pending = run(1);
  assertThrows(() => run(1n), TypeError);
  await pending;
  let conversions = 0;
  assertEqual(await run({ valueOf: () => (conversions++, 4) }), 5);
  assertEqual(conversions, 1);
});

test('a Suspender stays suspended until its promise settles, and others do not wait', async () => {
  const wait = createDeferred();
  const stuck = loadWithSuspender(adder, () => wait.promise);
  const pending = stuck.run(1);
  assertEqual(await loadWithSuspender(adder, async () => 2).run(1), 3);
  await waitTicks(50);
  assertThrows(() => stuck.run(1), RuntimeError);
  wait.resolve(5);
  assertEqual(await pending, 6);
});

test('JavaScript may call an import wrapper, unless it gives a promise', () => {
  const wrapped = new Suspender().suspendOnReturnedPromise((value) => value);
  assertEqual(wrapped(3), 3);
  assertThrows(() => wrapped(Promise.resolve()), RuntimeError);
});

const twoImports = wat(`(module
  (import "m" "f" (func $f (param externref) (result externref)))
  (import "m" "g" (func $g (param externref) (result externref)))
  (func (export "run") (param externref) (result externref) (call $g (call $f (call $f (local.get 0))))))`);

/** An outer Suspender's call reaches an inner one's, which waits twice on the outer, then calls `g`. */
function loadNestedSuspenders(f, g, between = (wrapper) => wrapper) {
  const [outer, inner] = [new Suspender(), new Suspender()];
  const m = { f: outer.suspendOnReturnedPromise(f), g: inner.suspendOnReturnedPromise(g) };
  const runInner = inner.returnPromiseOnSuspend(load(twoImports, { m }).run);
  const { run, finished } = load(passThrough, { m: { f: between(runInner, outer) } });
  return { run: outer.returnPromiseOnSuspend(run), runInner, finished, m };
}

test('an import suspends to its own Suspender, capturing another on the way', async () => {
  const { run, runInner, finished } = loadNestedSuspenders(
    async (x) => `${x}f`,
    (x) => `${x}g`,
  );
  const pending = run('x');
  assertEqual(finished.value, 0);
  assertThrows(runInner, RuntimeError, /is active/);
  assertEqual([await pending, finished.value], ['xffg', 1]);
  assertEqual(await run('y'), 'yffg');
});

test("a captured Suspender's imports trap on a promise, and work again afterwards", async () => {
  const wait = createDeferred();
  const { run, finished, m } = loadNestedSuspenders(
    async (x) => `${x}f`,
    (x) => wait.promise.then(() => `${x}g`),
  );
  const pending = run('x');
  assertThrows(load(passThrough, { m: { f: m.g } }).run, RuntimeError, /cannot suspend/);
  await waitTicks(20);
  // The inner Suspender gave its promise to the outer wasm, which passed it on as a value.
  assertEqual(finished.value, 1);
  wait.resolve();
  assertEqual(await pending, 'xffg');
});

test('an import wrapper waits for the promise of an export wrapper', async () => {
  const wait = createDeferred();
  const g = (x) => wait.promise.then(() => `${x}g`);
  const { run, finished } = loadNestedSuspenders(
    async (x) => `${x}f`,
    g,
    (wrapper, outer) => outer.suspendOnReturnedPromise(wrapper),
  );
  const pending = run('x');
  await waitTicks(20);
  assertEqual(finished.value, 0);
  wait.resolve();
  assertEqual([await pending, finished.value], ['xffg', 1]);
});

test('a failure leaves every Suspender that it passes inactive', async () => {
  const stray = new Suspender().suspendOnReturnedPromise(async () => {});
  const { run } = loadNestedSuspenders(
    async (x) => x,
    (x) => (x === 'trap' ? stray() : JSON.parse(x)),
  );
  await assertRejects(run('trap'), RuntimeError);
  await assertRejects(run('{'), SyntaxError);
  assertEqual(await run('1'), 1);
  const hidden = loadNestedSuspenders(
    async (x) => x,
    (x) => x,
    (wrapper) => (x) => wrapper(x),
  );
  for (let i = 0; i < 2; i++) assertThrows(hidden.run, RuntimeError, /cannot suspend/);
});

test('wrappers wrap wasm functions and each other', async () => {
  const [a, b] = [new Suspender(), new Suspender()];
  const giver = load(passThrough, { m: { f: async (x) => x + 1 } }).run;
  assertEqual(await loadWithSuspender(passThrough, giver).run(1), 2);
  assertEqual(await a.returnPromiseOnSuspend(a.suspendOnReturnedPromise(giver))(2), 3);
  assertEqual(
    await loadWithSuspender(
      adder,
      a.suspendOnReturnedPromise(async () => 4),
      'run',
      a,
    ).run(1),
    5,
  );
  const { exports } = loadWithSuspender(adder, async () => 6, 'run', a);
  assertEqual(await a.returnPromiseOnSuspend(b.returnPromiseOnSuspend(exports.run))(1), 7);
});

test("each API's wrappers are JavaScript frames to the other", async () => {
  const { exports, run, suspender } = loadWithSuspender(adder, async () => 1);
  await assertRejects(promising(exports.run)(1), RuntimeError);
  const standard = load(adder, { m: { f: suspending(() => 1) } });
  assertThrows(suspender.returnPromiseOnSuspend(standard.run), SuspendError);
  assertEqual(await promising(load(adder, { m: { f: suspending(run) } }).run)(1), 3);
  assertEqual(await promising(run)(1), 2);
});

test('an untransformed module fails at once, saying what to run', () => {
  const suspender = new Suspender();
  const f = suspender.suspendOnReturnedPromise(() => 1);
  assertThrows(() => loadOriginal(adder, { m: { f } }), LinkError, /m\.f.*run `wasm-suspend IN/);
  const { run } = loadOriginal(adder, { m: { f: () => 1 } });
  assertThrows(() => suspender.returnPromiseOnSuspend(run), TypeError, /run `wasm-suspend IN/);
});
