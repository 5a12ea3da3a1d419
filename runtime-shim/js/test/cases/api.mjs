// What Web IDL and the JavaScript API say about the objects that the polyfill installs or returns.
import * as shim from 'wasm-suspend';
import { adder } from '../support/modules.mjs';
import * as suite from '../support/suite.mjs';

const {
  getBytes,
  assertEqual,
  load,
  loadOriginal,
  promising,
  shimTest,
  suspending,
  test,
  assertThrows,
  wat,
} = suite;

const getAttributes = (object, key) => {
  const { writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(object, key);
  return [writable, enumerable, configurable];
};

test('members have the standard names, lengths and attributes', () => {
  const members = ['instantiate', 'promising', 'Instance', 'Suspending', 'SuspendError'];
  for (const name of members) {
    const isOperation = /^[a-z]/.test(name);
    assertEqual([name, WebAssembly[name].name, WebAssembly[name].length], [name, name, 1]);
    assertEqual([name, getAttributes(WebAssembly, name)], [name, [true, isOperation, true]]);
  }
  for (const name of ['imports', 'exports']) {
    assertEqual([WebAssembly.Module[name].name, WebAssembly.Module[name].length], [name, 1]);
  }
  assertEqual(WebAssembly.Table.prototype.set.length, 1);
});

test('SuspendError is like the other error classes', () => {
  const { SuspendError } = WebAssembly;
  const error = SuspendError('text', { cause: 1 });
  assertEqual([error instanceof SuspendError, error instanceof Error], [true, true]);
  assertEqual([String(error), Object.keys(SuspendError.prototype)], ['SuspendError: text', []]);
  class Subclass extends SuspendError {}
  assertEqual(new Subclass() instanceof Subclass, true);
});

shimTest('a Suspending has the standard tag, and the package has the same classes', () => {
  assertEqual(
    Object.prototype.toString.call(suspending(() => {})),
    '[object WebAssembly.Suspending]',
  );
  assertEqual(
    [shim.Suspending, shim.SuspendError],
    [WebAssembly.Suspending, WebAssembly.SuspendError],
  );
});

test('glue does not find the API of 2023', () => assertEqual('Suspender' in WebAssembly, false));

const named = wat(`(module
  (import "m" "f" (func $f (result i32)))
  (import "m" "id" (global $id i32))
  (table (export "table") funcref (elem $second))
  (func (export "first") (param i32 i64) (result i32) (i32.add (call $f) (global.get $id)))
  (func $second (export "second") (export "alias") (result i32) (global.get $id)))`);

test('exports have the names, lengths and attributes of the original', () => {
  const module = new WebAssembly.Module(getBytes(named));
  const instance = new WebAssembly.Instance(module, { m: { f: suspending(() => 0), id: 0 } });
  const { get } = Object.getOwnPropertyDescriptor(WebAssembly.Instance.prototype, 'exports');
  const exports = get.call(instance);
  assertEqual([exports, Reflect.ownKeys(instance)], [instance.exports, []]);
  assertEqual([Object.isFrozen(exports), Object.getPrototypeOf(exports)], [true, null]);
  assertEqual(Reflect.ownKeys(exports), ['table', 'first', 'second', 'alias']);
  assertEqual([exports.first.name, exports.first.length, exports.alias.name], ['1', 2, '2']);
});

test('instantiating a module reads its imports before it returns', async () => {
  const module = new WebAssembly.Module(getBytes(named));
  const m = { f: suspending(() => 0) };
  const pending = [1, 2].map((id) =>
    WebAssembly.instantiate(module, { m: Object.assign(m, { id }) }),
  );
  const calls = (await Promise.all(pending)).map(({ exports }) => promising(exports.first)(0, 0n));
  assertEqual(await Promise.all(calls), [1, 2]);
});

test('instantiating bytes copies them at once, and reads the imports later', async () => {
  const copy = getBytes(named).slice();
  const m = { f: () => 0, id: 1 };
  const pending = WebAssembly.instantiate(copy, { m });
  copy.fill(0);
  m.id = 2;
  assertEqual((await pending).instance.exports.second(), 2);
});

test(
  'modules, tables, functions and promises may be of another realm',
  async () => {
    const {
      WebAssembly: other,
      Promise: OtherPromise,
      Uint8Array: OtherBytes,
    } = globalThis.otherRealm;
    const imports = { m: { f: suspending((x) => OtherPromise.resolve(2 * x)) } };
    const module = new other.Module(getBytes(adder));
    const instances = [
      new WebAssembly.Instance(module, imports),
      await WebAssembly.instantiate(module, imports),
      (await WebAssembly.instantiate(OtherBytes.from(getBytes(adder)), imports)).instance,
    ];
    for (const { exports } of instances) assertEqual(await promising(exports.run)(5), 15);
    assertEqual(WebAssembly.Module.exports(module).length, 1);
    const table = new other.Table({ element: 'anyfunc', initial: 1 }, instances[0].exports.run);
    assertEqual(await promising(load(tableCaller, { m: { table } }).run)(5), 16);
  },
  ['realms'],
);

const tableCaller = wat(`(module (import "m" "table" (table 1 funcref))
  (func (export "run") (param i32) (result i32)
    (i32.add (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0)) (i32.const 1))))`);

test(
  'native JSPI still runs an untransformed module',
  async () => {
    const f = suspending(async (x) => 2 * x);
    assertEqual(await promising(loadOriginal(adder, { m: { f } }).run)(5), 15);
    const { instance } = await WebAssembly.instantiate(adder.original, { m: { f } });
    assertEqual(await promising(instance.exports.run)(5), 15);
  },
  ['native-jspi'],
);

const partial = wat(
  `(module ${[...'abc'].map((name) => `(import "m" "${name}" (func))`).join('')}
    (func (export "run") (call 0) (call 1) (call 2)))`,
  ...['--import', 'm.a'],
);

shimTest('one error names all the imports that the transform was not told about', () => {
  const [a, b, c] = [1, 2, 3].map(() => suspending(() => {}));
  assertThrows(
    () => load(partial, { m: { a, b, c } }),
    WebAssembly.LinkError,
    /--import 'm.b' --import 'm.c'$/,
  );
});
