// Modules in which a wrong guess about the C stack would change what the guest or its glue sees.
import { Instance } from 'wasm-suspend';
import { createCProgramText, mallocText } from '../support/modules.mjs';
import * as suite from '../support/suite.mjs';

const { getBytes, assertEqual, hasFeature, promising, assertRejects, suspending, wat } = suite;
const test = (name, body) => suite.test(name, body, ['c-stack']);

/** Uses the package's constructor, which protects a stack wherever it can. */
function instantiate(source, imports) {
  const counter = { suspensions: 0 };
  const m = { f: suspending(() => counter.suspensions++), g() {}, ...imports };
  const Constructor = hasFeature('shim') ? Instance : WebAssembly.Instance;
  return { ...new Constructor(new WebAssembly.Module(getBytes(source)), { m }).exports, counter };
}

const runAll = (fn, ...values) => Promise.all(values.map((value) => promising(fn)(value)));

const LOWER = '(global.set $g (local.tee $p (i32.sub (global.get $g) (i32.const 16))))';
const RAISE = '(global.set $g (i32.add (local.get $p) (i32.const 16)))';
const createModule = (fields) =>
  wat(`(module (import "m" "f" (func $f)) (memory (export "memory") 1)
    (global $g (mut i32) (i32.const 4096)) ${fields}
    (func (export "get") (result i32) (global.get $g)) ${mallocText})`);

const bumpAllocator = createModule(`(func (export "box") (param $x i32) (result i32) (local $p i32)
  ${LOWER} (i32.store (local.get $p) (local.get $x)) (call $f) (local.get $p))`);

test('an allocator that bumps downwards keeps its blocks', async () => {
  const { box, memory, get, counter } = instantiate(bumpAllocator);
  const addresses = [
    await promising(box)(1),
    ...(await runAll(box, 2, 3)),
    await promising(box)(4),
  ];
  assertEqual(
    addresses.map((address) => new Int32Array(memory.buffer)[address / 4]),
    [1, 2, 3, 4],
  );
  assertEqual([addresses, get(), counter.suspensions], [[4080, 4064, 4048, 4032], 4032, 4]);
});

const semaphore = createModule(`(func (export "hold") (result i32) (local $p i32)
  ${LOWER} (call $f) (global.get $g) ${RAISE})`);

test('a counter that is lowered and restored is not switched', async () => {
  const { hold, get, heap_end } = instantiate(semaphore);
  assertEqual([await runAll(hold, 0, 0), get(), heap_end.value], [[4064, 4096], 4080, 8192]);
});

const withMalloc = wat(createCProgramText(mallocText));

test('frames that a host exception leaves on the stack stay valid', async () => {
  let address;
  const f = suspending((pointer) => Promise.reject((address = pointer)));
  const { run, scribble, memory } = instantiate(withMalloc, { f });
  await assertRejects(promising(run)(42));
  const first = address;
  await Promise.allSettled([promising(run)(1), promising(run)(2), promising(run)(3)]);
  scribble();
  assertEqual(new Int32Array(memory.buffer)[first / 4], 42);
});

const shared = wat(createCProgramText());

test('a memory that the guest never grows keeps its views', async () => {
  const { late, memory, counter } = instantiate(shared);
  const view = new Uint8Array(memory.buffer);
  await Promise.allSettled([1, 2, 3].map((x) => promising(late)(x)));
  assertEqual([view.length, counter.suspensions], [65536, 6]);
});

const createKeepFunction = (
  lower = LOWER,
  raise = RAISE,
) => `(func (export "keep") (param $x i32) (result i32)
  (local $p i32) (local $next i32)
  ${lower} (i32.store (local.get $p) (local.get $x)) (call $f) (i32.load (local.get $p)) ${raise})`;

const pageCounter = wat(`(module (import "m" "f" (func $f)) (memory 1)
  (global $g (mut i32) (i32.const 4096)) (global $end (mut i32) (i32.const 65536)) ${createKeepFunction()}
  (func (export "add_page")
    (drop (memory.grow (i32.const 1)))
    (memory.fill (global.get $end) (i32.const 0) (i32.const 65536))
    (global.set $end (i32.add (global.get $end) (i32.const 65536)))))`);

test('an allocator that counts its pages gets all that memory.grow adds', async () => {
  const { keep, add_page } = instantiate(pageCounter);
  const results = runAll(keep, 1, 2, 3);
  add_page();
  assertEqual(await results, [1, 2, 3]);
});

const snapshot = createModule(`(data (i32.const 4080) "dead frame")
  ${createKeepFunction(`${LOWER} (memory.fill (local.get $p) (i32.const 0) (i32.const 16))`, RAISE).replaceAll('16', '1024')}`);

test('a data segment inside the stack does not bound its size', async () => {
  const { keep, malloc, memory } = instantiate(snapshot);
  const block = new Uint8Array(memory.buffer, malloc(2048), 2048).fill(1);
  assertEqual([await runAll(keep, 1, 2, 3), block.every(Boolean)], [[1, 2, 3], true]);
});

// What Binaryen's --stack-check makes of a write to the pointer.
const checkLimits = (value, upper, lower) => `(local.set $next ${value})
  (if (i32.or (i32.gt_u (local.get $next) ${upper}) (i32.lt_u (local.get $next) ${lower})) (then unreachable))
  (global.set $g (local.get $next))`;

const limits = {
  'mutable globals': ['(mut i32)', '(global.get $upper)', '(global.get $lower)'],
  'immutable globals': ['i32', '(global.get $upper)', '(global.get $lower)'],
  constants: ['i32', '(i32.const 4096)', '(i32.const 1024)'],
};

for (const [name, [type, ...bounds]] of Object.entries(limits)) {
  const source =
    createModule(`(global $upper ${type} (i32.const 4096)) (global $lower ${type} (i32.const 1024))
    (func (export "get_limits") (result i32 i32) (global.get $upper) (global.get $lower))
    ${createKeepFunction(
      checkLimits('(local.tee $p (i32.sub (global.get $g) (i32.const 16)))', ...bounds),
      checkLimits('(i32.add (local.get $p) (i32.const 16))', ...bounds),
    )}`);
  test(`overlapping calls pass a check against ${name}`, async () => {
    const { keep, get_limits, counter } = instantiate(source);
    assertEqual(
      [await runAll(keep, 1, 2, 3), await runAll(keep, 4, 5)],
      [
        [1, 2, 3],
        [4, 5],
      ],
    );
    assertEqual([get_limits(), counter.suspensions], [[4096, 1024], 5]);
  });
}
