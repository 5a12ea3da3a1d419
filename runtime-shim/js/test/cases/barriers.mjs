// The barrier is set for just as long as a plain import runs, however that is called and left.
import {
  assertEqual,
  load,
  promising,
  suspending,
  test,
  assertThrows,
  wat,
} from '../support/suite.mjs';

function createRecordingImport() {
  const waits = [];
  return { waits, wait: suspending((x) => waits.push(x)) };
}

const looper = wat(`(module
  (import "m" "wait" (func $wait (param i32) (result i32)))
  (import "m" "plain" (func $plain))
  (func (export "inner") (result i32) (i32.add (call $wait (i32.const 9)) (i32.const 1)))
  (func (export "run") (param $left i32) (result i32)
    (loop $more
      (call $plain)
      (br_if $more (local.tee $left (i32.sub (local.get $left) (i32.const 1)))))
    (call $wait (i32.const 5))))`);

test('a plain import in a short loop is a barrier while it runs', async () => {
  const { waits, wait } = createRecordingImport();
  const errors = [];
  const plain = () => errors.push(assertThrows(inner, WebAssembly.SuspendError, /import m\.plain/));
  const { run, inner } = load(looper, { m: { wait, plain } });
  assertEqual([await promising(run)(3), errors.length, waits], [1, 3, [5]]);
});

const STEP = '(call $plain) (local.tee $left (i32.sub (local.get $left) (i32.const 1)))';
const loops = {
  'its end': `(loop ${STEP} (br_if 0))`,
  'a branch to a block': `(block (loop ${STEP} (br_if 0) (br 1)))`,
  'a branch out of the function': `(loop ${STEP} (br_table 1 0))`,
  'a return': `(loop ${STEP} (br_if 0) (return))`,
  'a branch to an outer loop': `(loop
    (if (i32.eqz (local.get $left)) (then (drop (call $wait (i32.const 4))) (return)))
    (loop ${STEP} (br_table 1 0)))`,
};

for (const [name, code] of Object.entries(loops)) {
  const text = `(module
    (import "m" "wait" (func $wait (param i32) (result i32)))
    (import "m" "plain" (func $plain))
    (func (export "inner") (result i32) (i32.add (call $wait (i32.const 9)) (i32.const 1)))
    (func $spin (export "spin") (param $left i32) ${code})
    (func (export "run") (result i32) (call $spin (i32.const 3)) (call $wait (i32.const 5))))`;
  for (const flags of [[], ['--import', 'm.wait']]) {
    const spinner = wat(text, ...flags);
    test(`a loop keeps the barrier set until ${name} ${flags}`, async () => {
      const { waits, wait } = createRecordingImport();
      const errors = [];
      let nested = false;
      const plain = () => {
        if (nested) return;
        // Leaving the loop does not clear a barrier that was there before.
        nested = true;
        if (!code.includes('$wait')) spin(2);
        nested = false;
        errors.push(assertThrows(inner, WebAssembly.SuspendError));
      };
      const { run, inner, spin } = load(spinner, { m: { wait, plain } });
      await promising(run)();
      assertEqual([errors.length, waits], [3, code.includes('$wait') ? [4, 5] : [5]]);
      assertThrows(inner, WebAssembly.SuspendError);
    });
  }
}

// So many live locals and so wide a switch give the inner loop an OSR entry from the resume clone.
const locals = Array.from({ length: 200 }, (_, at) => `$l${at}`);
const switcher = wat(`(module
  (import "m" "wait" (func $wait (param i32) (result i32)))
  (import "m" "plain" (func $plain))
  (func (export "run") (result i32) ${locals.map((local) => `(local ${local} i32)`).join('')}
    ${locals.map((local) => `(local.set ${local} (i32.const 1))`).join('')}
    (drop (call $wait (i32.const 4)))
    (loop (call $plain)
      (loop $inner (call $plain) (call $plain)
        (block (br_table ${'0 '.repeat(64)} $inner (i32.const 0)))))
    (call $wait (i32.const 5))
    ${locals.map((local) => `(i32.add (local.get ${local}))`).join('')}))`);

test('a resume clone restores the barrier that its loop has set, at an OSR entry', async () => {
  const { waits, wait } = createRecordingImport();
  const { run } = load(switcher, { m: { wait, plain() {} } });
  assertEqual([await promising(run)(), waits], [202, [4, 5]]);
});

const thrower = wat(`(module
  (import "m" "fail" (func $fail))
  (func (export "pass") (call $fail) (unreachable)))`);

const handlers = {
  'a legacy handler': ['legacy-exceptions', 'try (call $leave) catch_all end'],
  'a block': ['exnref', '(block $out (try_table (catch_all $out) (call $leave)))'],
  'the function': ['exnref', '(try_table (catch_all 0) (call $leave))'],
  'a loop': [
    'exnref',
    `(loop $again
      (if (i32.eqz (local.get 0)) (then
        (local.set 0 (i32.const 1))
        (try_table (catch_all $again) (call $leave)))))`,
  ],
};

for (const [name, [feature, code]] of Object.entries(handlers)) {
  const catcher = wat(`(module
    (import "m" "wait" (func $wait (param i32) (result i32)))
    (import "m" "pass" (func $pass))
    (func $leave (return_call $pass))
    (func $catch (local i32) ${code})
    (func (export "run") (result i32) (call $catch) (call $wait (i32.const 5))))`);

  test(
    `a call suspends after ${name} caught what a plain import threw beyond a tail call`,
    async () => {
      const { waits, wait } = createRecordingImport();
      const fail = () => {
        throw new Error();
      };
      const { pass } = load(thrower, { m: { fail } });
      assertEqual([await promising(load(catcher, { m: { wait, pass } }).run)(), waits], [1, [5]]);
    },
    [feature, 'tail-call'],
  );
}
