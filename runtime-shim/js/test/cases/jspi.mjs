// Standard JSPI. The same cases run natively, which checks what they expect.
import {
  adder,
  catcher,
  large,
  recurser,
  reexporter,
  passThrough,
  summer,
} from '../support/modules.mjs';
import {
  getBytes,
  createDeferred,
  assertEqual,
  load,
  promising,
  assertRejects,
} from '../support/suite.mjs';
import { shimTest, suspending, test, assertThrows, waitTicks, wat } from '../support/suite.mjs';

const { RuntimeError } = WebAssembly;
const loadSuspending = (source, f, g = () => -1) => load(source, { m: { f: suspending(f), g } });

test('Suspending is a marker for function imports only', () => {
  assertThrows(() => new WebAssembly.Suspending({}), TypeError);
  assertThrows(() => WebAssembly.Suspending(() => {}), TypeError);
  const marker = suspending(() => {});
  assertEqual(typeof marker, 'object');
  assertThrows(
    () => new WebAssembly.Table({ element: 'anyfunc', initial: 1 }).set(0, marker),
    TypeError,
  );
});

const hidden = wat(`(module
  (import "m" "f" (func $f (result i32)))
  (table (export "table") funcref (elem $hidden $f))
  (func $hidden (result i32 i32) (call $f) (i32.const 2)))`);

test('promising takes exported wasm functions and nothing else', async () => {
  const { run } = loadSuspending(adder, () => 1);
  function asm() {
    'use asm';
    function f() {}
    return f;
  }
  for (const value of [() => {}, run.bind(), new Proxy(run, {}), asm(), null, undefined, {}]) {
    assertThrows(() => promising(value), TypeError);
  }
  assertEqual(promising(run) === promising(run), false);
  assertThrows(() => new (promising(run))(), TypeError);
  const { table } = loadSuspending(hidden, () => 1);
  assertEqual(await promising(table.get(0))(), [1, 2]);
  assertEqual(await promising(table.get(1))(), 1);
});

test('promising takes the functions of a large table', async () => {
  const tables = [1000, 2000].map((base) => loadSuspending(large, () => base).table);
  assertEqual(await promising(tables[1].get(998))(), 2998);
  assertEqual(await promising(tables[0].get(500))(), 1500);
});

test('a promising call converts once, enters at once and always gives a promise', async () => {
  const log = [];
  const run = promising(loadSuspending(adder, (x) => log.push(x)).run);
  const result = run({ valueOf: () => (log.push('valueOf'), 5) });
  assertEqual(log, ['valueOf', 5]);
  assertEqual(await result, 7);
  assertEqual(log.length, 2);
  const plain = promising(load(adder, { m: { f: () => 1 } }).run)(1);
  assertEqual([plain instanceof Promise, await plain], [true, 2]);
});

test('a Suspending import checks before it calls, and wasm can catch the error', async () => {
  let calls = 0;
  const { run } = loadSuspending(adder, () => ++calls);
  const error = assertThrows(() => run(1), WebAssembly.SuspendError, /without a wrapped export/);
  assertEqual([error instanceof Error, error instanceof RuntimeError], [true, false]);
  assertEqual([error.name, calls], ['SuspendError', 0]);
  const outer = load(catcher, { m: { f: (x) => run(x), g: suspending(async () => 9) } });
  assertEqual(await promising(outer.run)(1), 9);
  assertEqual(calls, 0);
});

test('a JavaScript frame of any kind is a barrier, and is named', async () => {
  const { run } = loadSuspending(adder, () => 1);
  for (const f of [(x) => run(x), run.bind(), new Proxy(run, {}), () => ({ valueOf: run })]) {
    const outer = promising(load(adder, { m: { f } }).run);
    await assertRejects(outer(1), WebAssembly.SuspendError, /import m\.f, which is JavaScript/);
  }
  await assertRejects(
    promising(loadSuspending(adder, (x) => run(x)).run)(1),
    WebAssembly.SuspendError,
  );
  await assertRejects(
    promising(loadSuspending(adder, () => ({ valueOf: run })).run)(1),
    WebAssembly.SuspendError,
  );
  await assertRejects((async () => promising(run)({ valueOf: run }))(), WebAssembly.SuspendError);
});

test('a call can suspend after JavaScript caught an exception from deeper wasm', async () => {
  const failing = load(adder, { m: { f: () => JSON.parse('') } });
  const f = () => (assertThrows(() => failing.run(1), SyntaxError), 1);
  assertEqual(await promising(loadSuspending(summer, f).sum)(3), 3);
  const g = suspending(() => 8);
  assertEqual(await promising(load(catcher, { m: { f: () => failing.run(1), g } }).run)(1), 8);
});

test('the function gets no receiver, and a synchronous throw does not suspend', async () => {
  const log = [];
  function f() {
    log.push(this);
    throw 1;
  }
  const result = promising(loadSuspending(catcher, f, () => log.push('handler')).run)(0);
  assertEqual(log, [undefined, 'handler']);
  assertEqual(await result, 2);
});

/** The microtask generations in which wasm resumes from each wait, and in which the caller reacts. */
async function recordTicks(count, give) {
  const log = [];
  let tick = 0;
  const clock = (async () => {
    while (tick < 20) (await null, tick++);
  })();
  let calls = 0;
  const f = () => (calls++ && log.push(tick), calls > count ? JSON.parse('') : give());
  await promising(loadSuspending(summer, f).sum)(count + 1).catch(() => log.push(tick));
  await clock;
  return log;
}

test('timing is that of `await`', async () => {
  class Subclass extends Promise {}
  const ownThen = () => Object.assign(Promise.resolve(1), { then: () => JSON.parse('') });
  assertEqual(await recordTicks(0), [1]);
  assertEqual(await recordTicks(1, () => 1), [1, 2]);
  assertEqual(await recordTicks(1, () => Promise.resolve(1)), [1, 2]);
  assertEqual(await recordTicks(1, ownThen), [1, 2]);
  assertEqual(await recordTicks(1, () => ({ then: (resolve) => resolve(1) })), [2, 3]);
  assertEqual(await recordTicks(1, () => Subclass.resolve(1)), [3, 4]);
  assertEqual(await recordTicks(2, () => 1), [1, 2, 3]);
  assertEqual(await recordTicks(4, () => 1), [1, 2, 3, 4, 5]);
});

test('resumption queues with the other reactions to a promise', async () => {
  const log = [];
  const { promise, resolve } = createDeferred();
  const { run, finished } = loadSuspending(passThrough, () => promise);
  promise.then(() => log.push(finished.value));
  const result = promising(run)(0);
  promise.then(() => log.push(finished.value));
  resolve('value');
  assertEqual([await result, log], ['value', [0, 1]]);
});

const createReasons = () => [
  new Error('no'),
  new RangeError('no'),
  null,
  undefined,
  5,
  { then() {} },
];

test('a rejection is thrown at the call site, and leaves as the identical value', async () => {
  for (const reason of createReasons()) {
    const reject = () => Promise.reject(reason);
    assertEqual(await assertRejects(promising(loadSuspending(adder, reject).run)(1)), [reason]);
    assertEqual(await promising(loadSuspending(catcher, reject).run)(1), -1);
  }
});

test('suspending in a handler and rethrowing keeps the identical value', async () => {
  let reason;
  let suspensions = 0;
  const fail = () => {
    throw reason;
  };
  for (const f of [suspending(async () => fail()), suspending(fail), fail]) {
    const { rethrow, tag } = load(catcher, { m: { f, g: suspending(() => ++suspensions) } });
    const tagged = [new WebAssembly.Exception(tag, [1, NaN])];
    for (reason of [...createReasons(), ...tagged]) {
      suspensions = 0;
      assertEqual(await assertRejects(promising(rethrow)(1)), [reason]);
      assertEqual(suspensions, 1);
    }
  }
});

const vectorThrower = wat(`(module
  (import "m" "f" (func $f))
  (tag (export "tag"))
  (tag $vector (export "vector") (param v128))
  (func $replace try (call $f) catch_all (throw $vector (v128.const i64x2 1 2)) end)
  (func (export "run") try (call $replace) catch_all (call $f) rethrow 0 end))`);

test('an exception whose payload JavaScript cannot read leaves the call', async () => {
  const results = [() => Promise.reject(new WebAssembly.Exception(tag, [])), () => {}];
  const { run, tag, vector } = loadSuspending(vectorThrower, () => results.shift()());
  const [error] = await assertRejects(promising(run)(), WebAssembly.Exception);
  assertEqual([error.is(vector), results.length], [true, 0]);
});

const linked = wat(`(module
  (import "m" "plain" (func $plain (result i32)))
  (import "m" "other" (func (param i32) (result i32)))
  (func (export "run") (result i32) (call $plain)))`);

test('JavaScript between two wasm frames sees the exceptions themselves', async () => {
  const reason = new Error('no');
  const fail = () => {
    throw reason;
  };
  const inner = load(catcher, { m: { f: fail, g: () => 0 } });
  const f = () => (
    assertEqual(
      assertThrows(() => inner.rethrow(1)),
      reason,
    ),
    3
  );
  assertEqual(f(), 3);
  assertEqual(await promising(load(adder, { m: { f } }).run)(1), 4);
  assertEqual(await promising(load(catcher, { m: { f, g: () => -1 } }).run)(1), 3);
  assertEqual(await promising(loadSuspending(catcher, f).run)(1), 3);
  assertEqual(await promising(load(linked, { m: { plain: f, other: inner.run } }).run)(), 3);
});

const jsTagged = wat(`(module
  (import "m" "f" (func $f))
  (import "m" "tag" (tag $js (param externref)))
  (func (export "run") (result externref)
    try (result externref) (call $f) (ref.null extern) catch $js end))`);

test(
  'a rejection matches JSTag',
  async () => {
    const f = suspending(() => Promise.reject('reason'));
    assertEqual(
      await promising(load(jsTagged, { m: { f, tag: WebAssembly.JSTag } }).run)(),
      'reason',
    );
  },
  ['JSTag'],
);

const typed = wat(`(module
  (import "m" "f" (func $none))
  (import "m" "f" (func $long (result i64)))
  (import "m" "f" (func $pair (result i32 f32)))
  (import "m" "f" (func $function (result funcref)))
  (import "m" "f" (func $vector (result v128)))
  (func (export "none") (call $none))
  (func (export "long") (param i64) (result i64) (i64.add (local.get 0) (call $long)))
  (func (export "pair") (result i32 f32) (call $pair))
  (func (export "function") (result funcref) (call $function))
  (func (export "vector") (drop (call $vector))))`);

test('results convert once, by the type of each import', async () => {
  let result;
  let calls = 0;
  const exports = loadSuspending(typed, () => (calls++, result));
  const call = (name, value, ...args) => ((result = value), promising(exports[name])(...args));
  const log = [];
  const logged = (value) => ({ valueOf: () => (log.push(value), value) });
  function* pair() {
    yield logged(1.5);
    yield logged(0.1);
    log.push('drained');
  }
  assertEqual(await call('none', logged(0)), undefined);
  assertEqual(await call('long', -(2n ** 40n), 1n), 1n - 2n ** 40n);
  assertEqual(await call('long', '7', 1n), 8n);
  assertEqual(await call('pair', pair()), [1, Math.fround(0.1)]);
  assertEqual(log, ['drained', 1.5, 0.1]);
  assertEqual(await call('function', exports.none), exports.none);
  await assertRejects(call('long', 1, 1n), TypeError);
  for (const bad of [[1], [1, 2, 3], 1, [1n, 1]]) await assertRejects(call('pair', bad), TypeError);
  await assertRejects(
    call('function', () => {}),
    TypeError,
  );
  calls = 0;
  await assertRejects(call('vector', 0), TypeError);
  assertEqual(calls, 0);
  assertEqual(await promising(loadSuspending(catcher, () => 1n).run)(1), -1);
});

const trapper = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (func $forever (result i32) (i32.add (call $forever) (i32.const 1)))
  (func $fail (param i32) (result i32)
    (if (call $f (local.get 0)) (then (return (call $forever))))
    unreachable)
  (func (export "run") (param i32) (result i32)
    try (result i32) (call $fail (local.get 0)) catch_all (i32.const -1) end))`);

test('traps and stack overflow pass every handler, and the instance stays usable', async () => {
  const run = promising(loadSuspending(trapper, (x) => (x === 2 ? Promise.reject() : x)).run);
  await assertRejects(run(0), RuntimeError);
  await assertRejects(run(1), RangeError);
  assertEqual(await run(2), -1);
});

test('a call suspends 5,000 frames deep', async () => {
  assertEqual(await promising(loadSuspending(recurser, () => 1).down)(5000), 12502501);
});

test('a re-exported Suspending import is an ordinary wasm function', async () => {
  const { f } = loadSuspending(reexporter, (x) => `${x * 2}`);
  assertEqual(await promising(f)(4), 8);
  assertEqual(await promising(load(adder, { m: { f } }).run)(4), 12);
  assertThrows(() => f(1), WebAssembly.SuspendError);
  assertEqual(await promising(load(reexporter, { m: { f: () => 3 } }).f)(0), 3);
});

const starter = wat('(module (import "m" "f" (func $f)) (func $start (call $f)) (start $start))');

test('a start function cannot suspend', async () => {
  const imports = { m: { f: suspending(() => {}) } };
  const start = () => load(starter, imports);
  assertThrows(start, WebAssembly.SuspendError);
  await assertRejects(
    WebAssembly.instantiate(getBytes(starter), imports),
    WebAssembly.SuspendError,
  );
  await assertRejects(promising(loadSuspending(adder, start).run)(0), WebAssembly.SuspendError);
  await assertRejects(promising(load(adder, { m: { f: start } }).run)(0), WebAssembly.SuspendError);
});

test('calls nest through JavaScript, each suspending to its nearest entry', async () => {
  const run = promising(loadSuspending(adder, (x) => (x ? run(x - 1) : 100)).run);
  assertEqual(await run(4), 110);
  let inner;
  const plain = promising(load(adder, { m: { f: () => ((inner = run(1)), 1) } }).run);
  assertEqual([await plain(1), await inner], [2, 101]);
});

test('two calls resume in either order', async () => {
  for (const order of [
    [0, 1],
    [1, 0],
  ]) {
    const waits = [createDeferred(), createDeferred()];
    const run = promising(loadSuspending(adder, (x) => waits[x].promise).run);
    const finished = [];
    for (const x of [0, 1]) run(x).then((value) => finished.push(value));
    for (const x of order) (waits[x].resolve(10 * (x + 1)), await waitTicks());
    assertEqual(
      finished,
      order.map((x) => [10, 21][x]),
    );
  }
});

shimTest('where V8 departs from the standard, the shim follows the text', async () => {
  const { run } = loadSuspending(adder, () => 1);
  await assertRejects(promising(run)(1n), TypeError);
  assertEqual([promising(run).length, promising(run).name], [1, '']);
  const plain = load(adder, { m: { f: () => 1 } }).run;
  assertEqual(await promising(loadSuspending(adder, plain).run)(2), 5);
  const thenable = { then: (resolve) => resolve(3) };
  assertEqual(await promising(load(passThrough, { m: { f: () => thenable } }).run)(0), 3);
});
