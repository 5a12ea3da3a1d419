// Instantiation, and suspension across instances and tables.
import * as shim from 'wasm-suspend';
import { adder, reexporter } from '../support/modules.mjs';
import {
  getBytes,
  createDeferred,
  assertEqual,
  load,
  loadOriginal,
  promising,
  assertRejects,
} from '../support/suite.mjs';
import { shimTest, suspending, test, assertThrows, waitTicks, wat } from '../support/suite.mjs';

const { LinkError, Module, SuspendError } = WebAssembly;
const createDoublingImports = () => ({ m: { f: suspending(async (x) => 2 * x) } });

async function assertSuspends(instance) {
  assertEqual(instance instanceof WebAssembly.Instance, true);
  assertEqual(await promising(instance.exports.run)(5), 15);
}

test('every way to instantiate works', async () => {
  const { module, instance } = await WebAssembly.instantiate(
    getBytes(adder),
    createDoublingImports(),
  );
  await assertSuspends(instance);
  assertEqual([module instanceof Module, instance.constructor], [true, WebAssembly.Instance]);
  await assertSuspends(
    await WebAssembly.instantiate(
      await WebAssembly.compile(getBytes(adder)),
      createDoublingImports(),
    ),
  );
  class Subclass extends WebAssembly.Instance {}
  assertEqual(new Subclass(module, createDoublingImports()) instanceof Subclass, true);
  await assertSuspends(new Subclass(module, createDoublingImports()));
});

const createResponse = () =>
  new Response(getBytes(adder), { headers: { 'content-type': 'application/wasm' } });

test(
  'streaming works',
  async () => {
    await assertSuspends(
      (await WebAssembly.instantiateStreaming(createResponse(), createDoublingImports())).instance,
    );
    await assertSuspends(
      new WebAssembly.Instance(
        await WebAssembly.compileStreaming(createResponse()),
        createDoublingImports(),
      ),
    );
  },
  ['streaming'],
);

shimTest(
  "the package's own functions work",
  async () => {
    await assertSuspends(
      (await shim.instantiate(getBytes(adder), createDoublingImports())).instance,
    );
    await assertSuspends(
      (await shim.instantiateStreaming(Promise.resolve(createResponse()), createDoublingImports()))
        .instance,
    );
    await assertSuspends(new shim.Instance(new Module(getBytes(adder)), createDoublingImports()));
  },
  ['streaming'],
);

test('bad imports fail as they do natively', async () => {
  await assertRejects(WebAssembly.instantiate(getBytes(adder)), TypeError);
  await assertRejects(WebAssembly.instantiate(getBytes(adder), { m: 1 }), TypeError);
  await assertRejects(WebAssembly.instantiate(getBytes(adder), { m: {} }), LinkError);
  await assertRejects(WebAssembly.instantiate(new Uint8Array(4)), WebAssembly.CompileError);
  await assertRejects(WebAssembly.instantiate(5), TypeError);
  assertThrows(() => load(adder, null), TypeError);
  assertThrows(() => new WebAssembly.Instance({}), TypeError);
});

const oddNames = wat(`(module
  (import "__proto__" "é\\"" (func $f (result i32)))
  (import "m" "global" (global i32))
  (func (export "ü€") (import "m" "plain"))
  (table (export "table") funcref (elem $run))
  (func $run (export "__proto__") (result i32) (i32.add (call $f) (global.get 0))))`);

test("glue sees the original's imports and exports, and each import is read once", async () => {
  const module = new Module(getBytes(oddNames));
  assertEqual(
    Module.imports(module).map(({ name }) => name),
    ['é"', 'global', 'plain'],
  );
  const names = ['ü€', 'table', '__proto__'];
  assertEqual(
    Module.exports(module).map(({ name }) => name),
    names,
  );
  const values = { 'é"': suspending(() => 1), global: 2, plain() {} };
  const reads = [];
  const namespace = new Proxy({}, { get: (_, name) => (reads.push(name), values[name]) });
  const { exports } = new WebAssembly.Instance(module, new Proxy({}, { get: () => namespace }));
  assertEqual(reads, ['é"', 'global', 'plain']);
  assertEqual(Object.keys(exports), names);
  assertEqual([Object.isFrozen(exports), Object.getPrototypeOf(exports)], [true, null]);
  const original = loadOriginal(oddNames, new Proxy({}, { get: () => ({ ...values, 'é"'() {} }) }));
  const identical = ({ table, ['__proto__']: run }) => table.get(0) === run;
  assertEqual(identical(exports), identical(original));
  assertEqual(await promising(exports.__proto__)(), 3);
});

const withBuiltin = wat(`(module
  (import "wasm:js-string" "length" (func $length (param externref) (result i32)))
  (import "m" "f" (func $f (result externref)))
  (func (export "run") (result i32) (call $length (call $f))))`);

test('compile options pass through, and builtins do not disturb the other imports', async () => {
  const length = (text) => text.length;
  const imports = { 'wasm:js-string': { length }, m: { f: suspending(() => 'four') } };
  for (const options of [undefined, { builtins: ['js-string'] }]) {
    const { instance } = await WebAssembly.instantiate(getBytes(withBuiltin), imports, options);
    assertEqual(await promising(instance.exports.run)(), 4);
  }
});

const narrowText = `(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (import "m" "g" (func $g (param i32) (result i32)))
  (func (export "run") (param i32) (result i32) (i32.add (call $g (local.get 0)) (call $f (local.get 0)))))`;
const narrow = wat(narrowText, '--import', 'm.f');

shimTest('an import that the transform was not told about fails, saying what to run', async () => {
  const { f } = createDoublingImports().m;
  const wrapped = new shim.Suspender().suspendOnReturnedPromise(() => 1);
  for (const g of [f, wrapped])
    assertThrows(() => load(narrow, { m: { f, g } }), LinkError, /--import 'm\.g'/);
  const { run } = load(narrow, { m: { f, g: load(adder, createDoublingImports()).run } });
  await assertRejects(promising(run)(1), SuspendError, /--import 'm\.g'/);
});

shimTest('a module whose sections were stripped, or of a later version, is refused', () => {
  const spoil = (text, offset, imports = createDoublingImports()) => {
    const copy = adder.transformed.slice();
    copy[String.fromCharCode(...copy).lastIndexOf(text) + offset]++;
    return () => load({ transformed: copy }, imports);
  };
  assertThrows(spoil('wasm-suspend{', 0), LinkError, /stripped/);
  const f = new shim.Suspender().suspendOnReturnedPromise(() => 1);
  assertThrows(spoil('wasm-suspend{', 0, { m: { f } }), LinkError, /stripped/);
  assertThrows(spoil('"version":2', 10), LinkError, /newer/);
});

shimTest('an untransformed module runs as before, and is named where it is a barrier', async () => {
  const plain = loadOriginal(adder, { m: { f: (x) => x } });
  assertEqual([plain.run(2), await promising(plain.run)(2)], [4, 4]);
  const between = loadOriginal(adder, { m: { f: load(adder, createDoublingImports()).run } }).run;
  await assertRejects(promising(between)(1), SuspendError);
  await assertRejects(
    promising(load(adder, { m: { f: between } }).run)(1),
    SuspendError,
    /m\.f.*untransformed/,
  );
});

shimTest('an untransformed module suspends natively, or else says what to run', async () => {
  if (!globalThis.hadNativeJspi) {
    const module = new Module(adder.original);
    assertThrows(
      () => new shim.Instance(module, createDoublingImports()),
      LinkError,
      /run `wasm-suspend IN/,
    );
    const { run } = loadOriginal(adder, createDoublingImports());
    return void (await assertRejects(
      promising(run)(1),
      SuspendError,
      /m\.f.*run `wasm-suspend IN/,
    ));
  }
  assertEqual(await promising(loadOriginal(adder, createDoublingImports()).run)(5), 15);
  const { f } = loadOriginal(reexporter, createDoublingImports());
  assertEqual(await promising(loadOriginal(adder, { m: { f } }).run)(5), 15);
});

const dispatcherText = `(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (table (export "table") 2 funcref)
  (elem (i32.const 0) $own)
  (func $own (param i32) (result i32) (i32.add (call $f (local.get 0)) (i32.const 1)))
  (func (export "call") (param $slot i32) (param i32) (result i32)
    (i32.add (call_indirect (param i32) (result i32) (local.get 1) (local.get $slot)) (i32.const 100))))`;
const dispatcher = wat(dispatcherText);

test('a callback added to a table as by `addFunction` suspends', async () => {
  const { table, call } = load(dispatcher, createDoublingImports());
  const { f } = loadOriginal(reexporter, {
    m: { f: suspending(async (x) => ({ valueOf: () => x })) },
  });
  for (const slot of [0, 1, table.grow(1)]) {
    table.set(slot, f);
    assertEqual(await promising(call)(slot, 7), 107);
  }
  assertEqual([+(await promising(f)(7)), +(await promising(table.get(0))(8))], [7, 8]);
  assertEqual(await promising(load(adder, { m: { f } }).run)(7), 14);
  assertThrows(() => call(0, 1), SuspendError);
});

test("the host may put another instance's function in any slot", async () => {
  const { table, call } = load(dispatcher, createDoublingImports());
  assertEqual(await promising(call)(0, 5), 111);
  for (const slot of [0, 1]) {
    table.set(slot, load(adder, createDoublingImports()).run);
    assertEqual(await promising(call)(slot, 5), 115);
  }
});

const lateDispatcher = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (table (export "table") 1 funcref)
  (func (export "run") (result i32)
    (i32.add
      (call_indirect (param i32) (result i32) (call $f (call $f (call $f (i32.const 1)))) (i32.const 0))
      (i32.const 100))))`);

test('a call may enter another instance only after several suspensions', async () => {
  const { table, run } = load(lateDispatcher, createDoublingImports());
  const other = load(adder, createDoublingImports()).run;
  table.set(0, other);
  assertEqual([await promising(run)(), await promising(other)(1)], [124, 3]);
});

test('a JavaScript callback in a table is a barrier', async () => {
  const { table, call } = load(dispatcher, createDoublingImports());
  const { run } = load(adder, createDoublingImports());
  for (const instantiate of [load, loadOriginal]) {
    table.set(0, instantiate(reexporter, { m: { f: (x) => run(x) } }).f);
    await assertRejects(promising(call)(0, 5), SuspendError, /untransformed/);
  }
});

const referrer = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (table (export "table") 1 funcref)
  (global (export "global") funcref (ref.func $in_global))
  (elem declare func $in_code)
  (func $in_global (param i32) (result i32) (i32.add (call $f (local.get 0)) (i32.const 1)))
  (func $in_code (param i32) (result i32) (i32.add (call $f (local.get 0)) (i32.const 2)))
  (func (export "call") (param i32) (result i32)
    (table.set (i32.const 0) (ref.func $in_code))
    (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0))))`);

test('a function is recognised however its reference was made', async () => {
  const { global, table, call } = load(referrer, createDoublingImports());
  assertEqual([await promising(global.value)(5), await promising(call)(5)], [11, 12]);
  assertEqual(await promising(table.get(0))(5), 12);
});

const createOverwriter = (start = '') =>
  wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (import "m" "table" (table 2 funcref))
  (elem (i32.const 0) $side)
  (func $side (param i32) (result i32) (i32.mul (call $f (local.get 0)) (i32.const 2)))
  ${start})`);
const [side, failingSide] = [
  createOverwriter(),
  createOverwriter('(func $start unreachable) (start $start)'),
];

test('a side module may overwrite a slot of the main one', async () => {
  const { table, call } = load(dispatcher, createDoublingImports());
  load(side, { m: { table, ...createDoublingImports().m } });
  assertEqual(await promising(call)(0, 5), 120);
});

const guestDispatcher = wat(`(module
  (import "m" "table" (table 1 funcref))
  (import "m" "start" (func $start))
  (start $start)
  (elem (i32.const 0) $own)
  (func $own (param i32) (result i32) (local.get 0))
  (func (export "call") (param i32) (result i32)
    (i32.add (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)) (i32.const 100))))`);
const tableOwner = wat(`(module
  (table (export "table") 1 funcref)
  (func (export "put") (param funcref) (table.set (i32.const 0) (local.get 0))))`);

test("a table's owner may overwrite a slot that an importer filled", async () => {
  const { table, put } = load(tableOwner);
  const { call } = load(guestDispatcher, { m: { table, start() {} } });
  put(load(adder, createDoublingImports()).run);
  assertEqual(await promising(call)(5), 115);
});

test('the host may overwrite a slot while its instance is starting', async () => {
  const table = new WebAssembly.Table({ element: 'anyfunc', initial: 1 });
  const { run } = load(adder, createDoublingImports());
  const { call } = load(guestDispatcher, { m: { table, start: () => table.set(0, run) } });
  assertEqual(await promising(call)(5), 115);
});

const closureTypes = `(type $code (func (result i32))) (type $closure (struct (field (ref $code))))`;
const createClosureFactory = (result, convert) =>
  wat(`(module ${closureTypes}
  (import "m" "f" (func $f (param i32) (result i32)))
  (elem declare func $code)
  (func $code (type $code) (i32.add (call $f (i32.const 5)) (i32.const 1)))
  (func (export "make") (result ${result}) (struct.new $closure (ref.func $code)) ${convert}))`);
const closureFactories = [
  createClosureFactory('externref', 'extern.convert_any'),
  createClosureFactory('anyref', ''),
];
const closureCaller = wat(`(module ${closureTypes}
  (func (export "call") (param externref) (result i32)
    (call_ref $code (struct.get $closure 0 (ref.cast (ref $closure) (any.convert_extern (local.get 0)))))
    (i32.add (i32.const 100))))`);

test(
  "another instance's function may arrive inside an externref",
  async () => {
    const { call } = load(closureCaller);
    for (const maker of closureFactories)
      assertEqual(await promising(call)(load(maker, createDoublingImports()).make()), 111);
  },
  ['gc'],
);

shimTest('a function that cannot save its frame is named, however it got into a slot', async () => {
  const { run: f } = load(adder, createDoublingImports());
  const writers = [
    (table) => table.set(0, loadOriginal(adder, { m: { f } }).run),
    (table) => loadOriginal(side, { m: { table, f } }),
    (table) => assertThrows(() => load(failingSide, { m: { table, f } }), WebAssembly.RuntimeError),
  ];
  for (const write of writers) {
    const { table, call } = load(dispatcher, createDoublingImports());
    write(table);
    await assertRejects(
      promising(call)(0, 5),
      SuspendError,
      /function \d+ of an untransformed module/,
    );
  }
});

const closedText = `(module
  (import "m" "f" (func (param i32) (result i32)))
  (table (export "table") 1 1 funcref)
  (elem (i32.const 0) $own)
  (func $own (param i32) (result i32) (local.get 0))
  (func (export "call") (param i32) (result i32)
    (i32.add (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)) (i32.const 1))))`;
const closed = wat(closedText, '--import', 'm.f');
const opened = wat(closedText, '--import', 'm.f', '--open-tables');

shimTest('an uninstrumented indirect call is named, with the flag that helps', async () => {
  const call = (source) => {
    const { table, call } = load(source, createDoublingImports());
    table.set(0, load(adder, createDoublingImports()).run);
    return promising(call)(5);
  };
  await assertRejects(call(closed), SuspendError, /--open-tables/);
  assertEqual(await call(opened), 16);
});

const listed = wat(
  `(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (table funcref (elem $b))
  (func $b (result i32) (i32.add (call $f (i32.const 1)) (i32.const 1)))
  (func $a (export "run") (result i32) (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 1))))`,
  '--remove',
  'a',
);

shimTest('a function that a list excluded is named', async () => {
  await assertRejects(
    promising(load(listed, createDoublingImports()).run)(),
    WebAssembly.RuntimeError,
    /function a,/,
  );
  assertEqual(await promising(load(adder, createDoublingImports()).run)(5), 15);
});

const forwarder = wat(`(module (import "m" "f" (func $f (result externref)))
  (func (export "run") (result externref) (call $f) (call $idle)) (func $idle))`);

// Each export waits until the shim takes its fast path, and only then enters another instance.
const lateCaller = wat(`(module
  (import "m" "wait" (func $wait))
  (import "m" "wide" (func $wide (result i64)))
  (import "m" "child" (func $child (result externref)))
  (table (export "table") 1 funcref)
  (func $link
    (call $wait) (call $wait) (call $wait)
    (drop (call_indirect (param i32) (result i32) (i32.const 0) (i32.const 0))))
  (func (export "wide") (result i32) (call $link) (i32.wrap_i64 (call $wide)))
  (func (export "child") (result externref) (call $link) (call $child)))`);

test('a call may enter an instance late, and then wait for a value of another type', async () => {
  let waits = 0;
  const wide = suspending(() => (waits++, 7n));
  const exports = load(lateCaller, { m: { wait: suspending(() => waits++), wide, child() {} } });
  exports.table.set(0, load(adder, { m: { f: (x) => x } }).run);
  assertEqual([await promising(exports.wide)(), await promising(exports.wide)(), waits], [7, 7, 8]);
});

shimTest('an instance that a call entered late works while that waits in a wrapper', async () => {
  const [suspender, pending] = [new shim.Suspender(), createDeferred()];
  const wrap = (fn) => suspender.suspendOnReturnedPromise(fn);
  const inner = load(forwarder, { m: { f: wrap(() => pending.promise) } }).run;
  const exports = load(lateCaller, {
    m: { wait: wrap(async () => {}), wide() {}, child: wrap(inner) },
  });
  const other = load(adder, { m: { f: (x) => x } }).run;
  exports.table.set(0, other);
  const result = suspender.returnPromiseOnSuspend(exports.child)();
  await waitTicks(10);
  assertEqual(other(21), 42);
  pending.resolve('done');
  assertEqual(await result, 'done');
});
