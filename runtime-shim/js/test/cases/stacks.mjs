// The C stack under overlapping calls.
import { Instance } from 'wasm-suspend';
import { createCProgramText, mallocText } from '../support/modules.mjs';
import * as suite from '../support/suite.mjs';

const {
  getBytes,
  createDeferred,
  assertEqual,
  promising,
  assertRejects,
  suspending,
  waitTicks,
  wat,
} = suite;
const test = (name, body) => suite.test(name, body, ['c-stack']);
const shimTest = (name, body) => suite.shimTest(name, body, ['c-stack']);

const { RuntimeError } = WebAssembly;
const TOP = 4096;
const OVERWRITTEN = /C stack .* overwritten.*--stack-size/;

const shared = wat(createCProgramText());
const withMalloc = wat(createCProgramText(mallocText));
const bounded = wat(createCProgramText(mallocText, 1));
const withFlag = wat(createCProgramText(), '--stack-size', '1024');
const hostManaged = wat(
  createCProgramText('(func (export "set") (param i32) (global.set $sp (local.get 0)))'),
);

/** `start(name, x)` begins a call. It returns methods to resume it, and to use its stack variable. */
function createGuest(source, Constructor = WebAssembly.Instance, g = () => {}) {
  let current;
  const f = suspending(
    (pointer) => Object.assign(current, { pointer, ...createDeferred() }).promise,
  );
  const { exports } = new Constructor(new WebAssembly.Module(getBytes(source)), { m: { f, g } });
  const getWords = () => new Int32Array(exports.memory.buffer);
  function start(name, ...args) {
    const call = (current = {
      read: () => getWords()[call.pointer / 4],
      write: (value) => void (getWords()[call.pointer / 4] = value),
      step: () => ((current = call).resolve(), waitTicks()),
      end: () => (call.step(), call.result),
      fail: () => (call.reject(), assertRejects(call.result)),
    });
    call.result = promising(exports[name])(...args);
    return call;
  }
  return { start, exports };
}

/** The first call ends while the second is pending, and then others use the stack. */
async function runOverlappingCalls({ start, exports }) {
  const [a, b] = [start('run', 1), start('run', 2)];
  exports.scribble();
  const first = await a.end();
  const [c, d] = [start('run', 3), start('run', 4)];
  exports.scribble();
  return [first, b.read(), await c.end(), await d.end(), await b.end()];
}

test('a call that overlaps nothing leaves the pointer as the guest set it', async () => {
  for (const source of [shared, withMalloc]) {
    const { start, exports } = createGuest(source);
    assertEqual([await start('run', 1).end(), exports.get_pointer()], [1, TOP]);
    await start('run', 2).fail();
    assertEqual([await start('run', 3).end(), exports.get_pointer()], [3, TOP - 64]);
    assertEqual(exports.heap_end?.value ?? 8192, 8192);
  }
});

test('a stack that the host can switch is left to the host on the globals', async () => {
  const results = await runOverlappingCalls(createGuest(hostManaged));
  assertEqual(results[1], 4);
  return results;
});

shimTest('overlapping calls that share the stack keep their bytes', async () => {
  for (const guest of [createGuest(shared), createGuest(hostManaged, Instance)]) {
    for (let round = 0; round < 3; round++)
      assertEqual(await runOverlappingCalls(guest), [1, 2, 3, 4, 2]);
    assertEqual(
      [guest.exports.get_pointer(), guest.exports.memory.buffer.byteLength],
      [TOP, 65536],
    );
  }
});

test('the host may write to a pending call while others wait in callees', async () => {
  const { start } = createGuest(shared);
  const calls = [start('nested', 1), start('nested', 2)];
  for (let round = 0; round < 2; round++) {
    for (const call of calls) await call.step();
    calls.forEach((call, index) => call.write(10 * (index + 1)));
  }
  assertEqual([await calls[1].end(), await calls[0].end()], [22, 11]);
});

shimTest('a call whose bytes another has overwritten fails, and the others go on', async () => {
  const { start, exports } = createGuest(shared);
  const [a, b] = [start('clobber', 1), start('run', 2)];
  assertEqual(await a.end(), 1);
  await assertRejects(b.end(), RuntimeError, OVERWRITTEN);
  assertEqual([await start('run', 3).end(), exports.get_pointer()], [3, TOP]);
});

shimTest("so does one that the host overwrites through another's untouched buffer", async () => {
  const { start } = createGuest(shared);
  const [a, b] = [start('grow', 1), start('run', 2)];
  await a.step();
  assertEqual(a.pointer, b.pointer);
  a.write(99);
  await assertRejects(b.end(), RuntimeError, OVERWRITTEN);
  await assertRejects(a.end(), RuntimeError, OVERWRITTEN);
});

shimTest('with an allocator or a flag, each gets a stack, and stacks are reused', async () => {
  for (const guest of [createGuest(withMalloc), createGuest(withFlag)]) {
    const { start, exports } = guest;
    const getUsage = () => exports.heap_end?.value ?? exports.memory.buffer.byteLength;
    const [a, b] = [start('clobber', 1), start('run', 2)];
    assertEqual(
      [await a.end(), await b.end(), await runOverlappingCalls(guest)],
      [1, 2, [1, 2, 3, 4, 2]],
    );
    const usage = getUsage();
    for (let round = 0; round < 20; round++)
      assertEqual(await runOverlappingCalls(guest), [1, 2, 3, 4, 2]);
    assertEqual([getUsage(), exports.get_pointer()], [usage, TOP]);
  }
});

shimTest('a call takes a stack only once another has bytes in use', async () => {
  const { start, exports } = createGuest(withMalloc);
  const [a, b] = [start('late', 1), start('late', 2)];
  await a.step();
  assertEqual(exports.heap_end.value, 8192);
  await b.step();
  assertEqual([a.pointer < TOP, b.pointer > 8192], [true, true]);
  assertEqual([await a.end(), await b.end()], [1, 2]);
});

shimTest('an overflow of a separate stack fails that call before it writes', async () => {
  const { start, exports } = createGuest(withMalloc);
  const heap = new Uint8Array(exports.memory.buffer, TOP, 8192 - TOP);
  const first = start('run', 1);
  await assertRejects(start('recurse', 100).result, RuntimeError, /overflowed its 4096 bytes/);
  assertEqual(
    [heap.some(Boolean), await start('recurse', 60).end(), await first.end()],
    [false, undefined, 1],
  );
});

shimTest('calls share the stack when separate ones would fill a bounded memory', async () => {
  const { start, exports } = createGuest(bounded);
  const calls = Array.from({ length: 20 }, (_, x) => start('run', x));
  assertEqual(exports.heap_end.value <= 8192 + 65536 / 4 + 1024, true);
  for (const [x, call] of calls.entries()) assertEqual(await call.end(), x);
});

shimTest('a call outlives the ordinary call that started it, or fails', async () => {
  for (const source of [withMalloc, shared]) {
    let inner;
    const { start, exports } = createGuest(source, Instance, () => (inner = start('run', 7)));
    exports.outer();
    assertEqual([await start('run', 8).end(), await inner.end()], [8, 7]);
    exports.outer();
    await promising(exports.scribble)();
    new Uint8Array(exports.memory.buffer).fill(255, 0, TOP);
    if (source === shared) await assertRejects(inner.end(), RuntimeError, OVERWRITTEN);
    else assertEqual(await inner.end(), 7);
  }
});

shimTest('calls that keep suspending stay on their own stacks', async () => {
  const seen = [];
  const f = suspending((pointer) => {
    seen.push(pointer === exports.get_pointer());
    return Promise.resolve().then(() => exports.scribble());
  });
  const { exports } = new Instance(new WebAssembly.Module(getBytes(withMalloc)), {
    m: { f, g() {} },
  });
  assertEqual(await Promise.all([1, 2, 3].map((x) => promising(exports.run)(x, 5))), [1, 2, 3]);
  assertEqual([seen, exports.get_pointer()], [Array(18).fill(true), TOP]);
});

const front = wat(`(module
  (import "m" "wait" (func $wait))
  (table (export "table") 1 funcref)
  (func (export "run") (param i32) (result i32)
    (call $wait)
    (call_indirect (param i32) (result i32) (local.get 0) (i32.const 0))))`);

shimTest('calls that reach the module only later, through a table, get a stack each', async () => {
  const waits = [];
  const f = suspending(() => new Promise((resolve) => waits.push(resolve)));
  const create = (source, m) =>
    new Instance(new WebAssembly.Module(getBytes(source)), { m }).exports;
  const back = create(withMalloc, { f, g() {} });
  const { table, run } = create(front, { wait: suspending(() => {}) });
  table.set(0, back.clobber);
  const results = [];
  const calls = [1, 2].map((x) => promising(run)(x));
  await waitTicks();
  for (const call of calls) {
    back.scribble();
    waits.shift()();
    results.push(await call);
  }
  assertEqual([results, back.get_pointer()], [[1, 2], TOP]);
});
