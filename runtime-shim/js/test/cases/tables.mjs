// The cache of classified table slots. Each case fills it and changes the callee, with no host code
// in between. A stale entry would let a suspension skip a frame, or save it in the wrong instance.
import * as suite from '../support/suite.mjs';

const {
  assertEqual,
  hasFeature,
  load,
  loadOriginal,
  promising,
  assertRejects,
  suspending,
  test,
  wat,
} = suite;

/** `wait()` gives 5. `double()` gives twice what `m.callee` does. */
const waiter = wat(`(module (import "m" "f" (func $f (result i32)))
  (func (export "wait") (result i32) (i32.xor (call $f) (i32.const 0))))`);
const doubler = wat(`(module (import "m" "callee" (func $callee (result i32)))
  (func (export "double") (result i32) (i32.mul (call $callee) (i32.const 2))))`);

function createCallees() {
  const counter = { suspensions: 0 };
  const f = suspending(async () => (counter.suspensions++, 5));
  const m = { callee: load(waiter, { m: { f } }).wait };
  const [transformed, untransformed] = [load, loadOriginal].map((it) => it(doubler, { m }).double);
  return { counter, f, transformed, untransformed };
}

/** `call` must suspend once through a transformed callee, and refuse an untransformed one. */
async function checkBothCallees(call) {
  const { counter, f, transformed, untransformed } = createCallees();
  assertEqual([await call(f, transformed), counter.suspensions], [1010, 1]);
  const result = call(f, untransformed);
  if (!hasFeature('shim')) return assertEqual(await result, 1010);
  await assertRejects(result, WebAssembly.SuspendError, /untransformed/);
  assertEqual(counter.suspensions, 1);
}

/** `run(callee)` calls slot 0 of `$t` three times, runs `write`, and adds 1000 to `call`. */
function createWriter(indexType, write, call = 'call_indirect $t (result i32) (INDEX 0)') {
  const addressType = indexType === 'i64' ? 'i64' : '';
  const warmUp = '(drop (call_indirect $t (result i32) (INDEX 0)))'.repeat(3);
  const text = `(module
    (import "m" "f" (func $f (result i32)))
    (import "m" "callee" (func $callee (result i32)))
    (table $t (export "t") ${addressType} 70000 funcref)
    (table $u (export "u") ${addressType} 1 funcref)
    (elem (table $t) (INDEX 0) func $idle)
    (elem $passive func $callee)
    (global $never (export "never") (mut i32) (i32.const 0))
    (func $idle (result i32) (if (result i32) (global.get $never) (then (call $f)) (else (i32.const 0))))
    (func $store (param funcref) (table.set $t (INDEX 0) (local.get 0)))
    (func (export "run") (param $ref funcref) (param $slot i32) (result i32)
      ${warmUp} ${write} (i32.add (i32.const 1000) (${call}))))`;
  const widen = indexType === 'i64' ? 'i64.extend_i32_u' : 'i32.xor (i32.const 0)';
  return wat(
    text.replaceAll('INDEX', `${indexType}.const`).replaceAll('SLOT', `${widen} (local.get $slot)`),
  );
}

const writes = {
  'table.set': ['(table.set $t (INDEX 0) (local.get $ref))'],
  'table.set in a callee': ['(call $store (local.get $ref))'],
  'table.fill': ['(table.fill $t (INDEX 0) (local.get $ref) (INDEX 2))'],
  'table.copy': [
    '(table.set $u (INDEX 0) (local.get $ref)) (table.copy $t $u (INDEX 0) (INDEX 0) (INDEX 1))',
  ],
  'table.init': ['(table.init $t $passive (INDEX 0) (i32.const 0) (i32.const 1))'],
  'table.grow': ['', 'call_indirect $t (result i32) (table.grow $t (local.get $ref) (INDEX 1))'],
};

for (const [indexType, needs] of [
  ['i32', []],
  ['i64', ['memory64']],
]) {
  for (const [name, [write, call]] of Object.entries(writes)) {
    const source = createWriter(indexType, write, call);
    const run = (f, callee) => promising(load(source, { m: { f, callee } }).run)(callee);
    test(
      `an ${indexType} table's slot is classified again after ${name}`,
      () => checkBothCallees(run),
      // Older JavaScriptCore makes a function object of its own there, which the shim cannot identify.
      name === 'table.init' ? [...needs, 'one-object-per-function'] : needs,
    );
  }

  const toIndex = indexType === 'i64' ? BigInt : Number;
  const otherTable = createWriter(indexType, '', 'call_indirect $u (result i32) (INDEX 0)');
  const otherSlot = createWriter(indexType, '', 'call_indirect $t (result i32) (SLOT)');
  const targets = [
    [otherTable, 'u', 0],
    ...[64, 256, 1024, 4096, 65536].map((slot) => [otherSlot, 't', slot]),
  ];
  test(
    `no other ${indexType} table or slot shares a slot's cache entry`,
    async () => {
      for (const [source, table, slot] of targets) {
        await checkBothCallees((f, callee) => {
          const exports = load(source, { m: { f, callee } });
          exports[table].set(toIndex(slot), callee);
          return promising(exports.run)(null, slot);
        });
      }
    },
    needs,
  );
}

/** `run(ref)` calls slot 0, passes `ref` to `m.between`, and adds 1000 to what slot 0 then gives. */
const caller = wat(`(module
  (import "m" "f" (func $f (result i32)))
  (import "m" "between" (func $between (param funcref)))
  (import "m" "table" (table 1 funcref))
  (elem (i32.const 0) $idle)
  (global $never (export "never") (mut i32) (i32.const 0))
  (func $idle (result i32) (if (result i32) (global.get $never) (then (call $f)) (else (i32.const 0))))
  (func (export "run") (param funcref) (result i32)
    (drop (call_indirect (result i32) (i32.const 0)))
    (drop (call_indirect (result i32) (i32.const 0)))
    (call $between (local.get 0))
    (i32.add (i32.const 1000) (call_indirect (result i32) (i32.const 0)))))`);

const setter = wat(`(module (import "m" "table" (table 1 funcref))
  (func (export "set") (param funcref) (table.set (i32.const 0) (local.get 0))))`);

const createTable = () => new WebAssembly.Table({ element: 'anyfunc', initial: 1 });

const otherWriters = {
  'a transformed instance': (table) => load(setter, { m: { table } }).set,
  'an untransformed instance': (table) => loadOriginal(setter, { m: { table } }).set,
  'a plain import': (table) => (fn) => table.set(0, fn),
  'a suspending import': (table) => suspending((fn) => table.set(0, fn)),
};

for (const [name, createSetter] of Object.entries(otherWriters)) {
  test(`a slot is classified again after ${name} wrote it`, () =>
    checkBothCallees((f, callee) => {
      const table = createTable();
      return promising(load(caller, { m: { f, table, between: createSetter(table) } }).run)(callee);
    }));
}

/** `run()` calls slot 0 and adds 1000 to what `m.next` gives. `call()` gives what slot 0 does. */
const chained = wat(`(module
  (import "m" "f" (func $f (result i32)))
  (import "m" "next" (func $next (result i32)))
  (import "m" "table" (table 1 funcref))
  (global $waits (export "waits") (mut i32) (i32.const 0))
  (func (export "own") (result i32)
    (if (result i32) (global.get $waits) (then (i32.mul (call $f) (i32.const 2))) (else (i32.const 0)))
    (global.set $waits (i32.const 1)))
  (func (export "call") (result i32) (i32.xor (call_indirect (result i32) (i32.const 0)) (i32.const 0)))
  (func (export "run") (result i32)
    (drop (call_indirect (result i32) (i32.const 0)))
    (i32.add (i32.const 1000) (call $next))))`);

test("no other instance shares a slot's cache entry", async () => {
  // Instance ids that are a power of two apart are the likeliest to collide.
  for (const distance of [1, 16, 64]) {
    await checkBothCallees((f, callee) => {
      const tables = [createTable(), createTable()];
      const create = (table, next) => load(chained, { m: { f, table, next } });
      const inner = create(tables[0], () => 0);
      for (let count = 1; count < distance; count++) load(waiter, { m: { f } });
      const outer = create(tables[1], inner.call);
      tables[0].set(0, callee);
      tables[1].set(0, outer.own);
      return promising(outer.run)();
    });
  }
});

test("a function in a shared table is one instance's own and not the other's", async () => {
  const { f, counter } = createCallees();
  const table = createTable();
  const inner = load(chained, { m: { f, table, next: () => 0 } });
  const outer = load(chained, { m: { f, table, next: inner.call } });
  for (const owner of [outer, inner]) {
    table.set(0, owner.own);
    assertEqual(await promising(outer.run)(), 1010);
  }
  assertEqual(counter.suspensions, 2);
});
