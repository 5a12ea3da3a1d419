// What hosts rely on in Binaryen's ABI, documented or not. Each test also runs on Binaryen's
// output, which shows that it describes that ABI and not just us.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { getSkipReason } from '../support/tools.mjs';
import {
  Guest,
  NORMAL,
  REWINDING,
  UNWINDING,
  transformWithBinaryen,
  transformAsyncify,
  wrapInModule,
} from './guest.mjs';

// run(depth, x) is x * depth + pause(x), with x live in each frame.
const RECURSION = wrapInModule(`
  (func $run (export "run") (param $depth i32) (param $x i32) (result i32)
    (if (result i32) (local.get $depth)
      (then (i32.add (call $run (i32.sub (local.get $depth) (i32.const 1)) (local.get $x))
                     (local.get $x)))
      (else (call $pause (local.get $x)))))
  (func (export "double") (param i32) (result i32) (i32.add (local.get 0) (local.get 0)))`);

function describeAbi(transform) {
  const recursion = () => new Guest(transform(RECURSION));

  test('the four control functions set the state', () => {
    const guest = recursion();
    const states = ['start_unwind', 'stop_unwind', 'start_rewind', 'stop_rewind'].map((name) => {
      guest.exports[`asyncify_${name}`](guest.buffer);
      return guest.state;
    });
    assert.deepEqual(states, [UNWINDING, NORMAL, REWINDING, NORMAL]);
  });

  test('the position moves up while unwinding, and back while rewinding', () => {
    const guest = recursion();
    guest.suspend('run', 3, 5);
    assert.ok(guest.saved.length > 0);
    assert.equal(guest.rewind('run', 100, 3, 5), 115);
    assert.equal(guest.saved.length, 0);
  });

  test('a guest drives itself through the intrinsics, which are no longer imports', () => {
    const intrinsics = `
      (import "asyncify" "start_unwind" (func $start_unwind (param i32)))
      (import "asyncify" "stop_unwind" (func $stop_unwind))
      (import "asyncify" "start_rewind" (func $start_rewind (param i32)))
      (import "asyncify" "stop_rewind" (func $stop_rewind))`;
    const body = `
      (global $asleep (mut i32) (i32.const 0))
      (func $sleep
        (if (global.get $asleep)
          (then (call $stop_rewind))
          (else (call $start_unwind (i32.const 1024))))
        (global.set $asleep (i32.eqz (global.get $asleep))))
      (func $task (call $log (i32.const 1)) (call $sleep) (call $log (i32.const 3)))
      (func $schedule
        (call $task) (call $stop_unwind) (call $log (i32.const 2))
        (call $start_rewind (i32.const 1024)) (call $task))
      (func (export "run") (call $schedule) (call $log (i32.const 4)))`;
    const guest = new Guest(transform(wrapInModule(body, intrinsics), 'ignore-imports'));
    guest.exports.run();
    assert.deepEqual(guest.logged, [1, 2, 3, 4]);
  });

  test('a module without a memory gets one', () => {
    const wasm = transform(`(module
      (import "env" "pause" (func $pause (param i32) (result i32)))
      (func (export "run") (result i32) (i32.add (call $pause (i32.const 1)) (i32.const 1))))`);
    const guest = new Guest(wasm);
    guest.exports.asyncify_start_rewind(0xfff8);
    assert.equal(guest.state, REWINDING);
    assert.throws(() => {
      guest.exports.asyncify_start_unwind(0x7fff0000);
      guest.exports.asyncify_stop_unwind();
    }, /out of bounds/);
  });

  test('rewinding calls each import again with its arguments, through JavaScript frames', () => {
    const body = `
      (global $next (mut i32) (i32.const 7))
      (func $next (result i32)
        (global.set $next (i32.add (global.get $next) (i32.const 1))) (global.get $next))
      (func (export "inner") (result i32) (i32.add (call $pause (call $next)) (i32.const 1)))
      (func (export "run") (result i32)
        (i32.add (call $invoke (call $next) (i64.const -2) (f64.const 0.5)) (i32.const 1000)))`;
    const invoked = [];
    const invoke = (...args) => (invoked.push(args), guest.exports.inner());
    const imports = '(import "env" "invoke" (func $invoke (param i32 i64 f64) (result i32)))';
    const guest = new Guest(transform(wrapInModule(body, imports)), { invoke });
    assert.deepEqual(guest.complete('run'), { result: 1091, suspensions: 1 });
    assert.deepEqual(guest.paused, [9, 9]);
    assert.deepEqual(invoked, Array(2).fill([8, -2n, 0.5]));
  });

  test('an export is re-entered with missing or junk arguments', () => {
    for (const [depth, junk] of [
      [3, []],
      [3, [99, -1]],
      [0, []],
      [0, [99, -1]],
    ]) {
      const guest = recursion();
      guest.suspend('run', depth, 5);
      assert.equal(guest.rewind('run', 100, ...junk), 100 + 5 * depth);
      assert.deepEqual(guest.paused, [5, 5]);
    }
  });

  test('an export that only passes its arguments on is re-entered without them', () => {
    const body = `
      (table funcref (elem $leaf))
      (func $leaf (param i32) (result i32) (call $pause (local.get 0)))
      (func (export "run") (param i32 i32) (result i32)
        (call_indirect (param i32) (result i32) (local.get 1) (local.get 0)))`;
    const guest = new Guest(transform(wrapInModule(body)));
    guest.suspend('run', 0, 5);
    assert.equal(guest.rewind('run', 100, 77, 77), 100);
    assert.deepEqual(guest.paused, [5, 5]);
  });

  test('rewinding leaves the bytes intact, so resetting the position replays', () => {
    const guest = recursion();
    guest.suspend('run', 3, 5);
    const [saved, position] = [guest.saved, guest.header[0]];
    for (const answer of [100, 200, 300]) {
      assert.equal(guest.rewind('run', answer), answer + 15);
      guest.header[0] = position;
      assert.deepEqual(guest.saved, saved);
    }
  });

  test('live locals are plain aligned words', () => {
    const body = `(func (export "run") (param $a i32) (param $b i64) (param $c i32) (result i64)
      (drop (call $pause (i32.const 0)))
      (i64.add (local.get $b) (i64.extend_i32_u (i32.xor (local.get $a) (local.get $c)))))`;
    const guest = new Guest(transform(wrapInModule(body)));
    guest.suspend('run', 0x1111a0a0, 0x2222b0b03333c0c0n, 0x4444d0d0);
    const words = new Uint32Array(guest.saved.buffer);
    for (const word of [0x1111a0a0, 0x2222b0b0, 0x3333c0c0, 0x4444d0d0]) {
      assert.ok(words.includes(word), word.toString(16));
    }
  });

  test('the used range can be copied to another address of another instance', () => {
    const [parent, child] = [recursion(), recursion()];
    parent.suspend('run', 3, 5);
    child.useBuffer(4000, 1000);
    child.bytes.set(parent.saved, child.header[0]);
    child.header[0] += parent.saved.length;
    assert.equal(child.rewind('run', 0), 15);
    assert.equal(parent.rewind('run', 100), 115);
  });

  test('the two stop functions are interchangeable, and harmless in the normal state', () => {
    const stop = () => (guest.exports.asyncify_stop_unwind(), 100);
    const pause = (value) => (guest.state === REWINDING ? stop() : guest.pause(value));
    const guest = new Guest(transform(RECURSION), { pause });
    guest.exports.asyncify_stop_unwind();
    guest.exports.asyncify_stop_rewind();
    guest.exports.run(3, 5);
    guest.exports.asyncify_stop_rewind();
    assert.equal(guest.state, NORMAL);
    guest.exports.asyncify_stop_unwind();
    assert.equal(guest.rewind('run', 0), 115);
    assert.equal(guest.state, NORMAL);
  });

  test('an unwinding may be stopped midway and never rewound', () => {
    const body = `
      (func (export "doomed") (call $log (call $pause (i32.const 1))))
      (func (export "run") (result i32) (call $try) (i32.add (call $pause (i32.const 2)) (i32.const 1)))`;
    const abandon = () => {
      guest.suspend('doomed');
      guest.useBuffer(guest.buffer, 1000);
    };
    const guest = new Guest(transform(wrapInModule(body, '(import "env" "try" (func $try))')), {
      try: abandon,
    });
    assert.deepEqual(guest.complete('run'), { result: 21, suspensions: 1 });
    assert.deepEqual([guest.paused, guest.logged], [[1, 2, 2], []]);
  });

  test('only the position and the frames are written, and the end may move', () => {
    const guest = recursion();
    guest.bytes.fill(0xaa);
    guest.header.set([2048, 2048 + 64]);
    guest.suspend('run', 1, 5);
    assert.equal(guest.rewind('run', 100), 105);
    guest.header[1] = 2048 + 1000;
    guest.suspend('run', 40, 5);
    assert.equal(guest.header[1], 2048 + 1000);
    const others = guest.bytes.slice().fill(0xaa, 2048, guest.header[0]).fill(0xaa, 1024, 1032);
    assert.ok(others.every((byte) => byte === 0xaa));
    assert.equal(guest.rewind('run', 100), 300);
  });

  test('many buffers exist at once, and other code runs meanwhile', () => {
    const guest = recursion();
    for (let task = 1; task <= 20; task++) {
      guest.useBuffer(task * 1024, 1000);
      guest.suspend('run', task, task);
    }
    for (let step = 0; step < 20; step++) {
      const task = ((step * 7) % 20) + 1;
      guest.buffer = task * 1024;
      assert.equal(guest.exports.double(task), 2 * task);
      assert.equal(guest.rewind('run', 1), task * task + 1);
    }
  });

  test('the C stack pointer is neither saved nor restored', () => {
    const body = `
      (global $__stack_pointer (export "__stack_pointer") (mut i32) (i32.const 8192))
      (func (export "run") (local $frame i32)
        (global.set $__stack_pointer
          (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))))
        (drop (call $pause (local.get $frame)))
        (call $log (global.get $__stack_pointer))
        (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16))))`;
    const guest = new Guest(transform(wrapInModule(body)));
    guest.suspend('run');
    assert.equal(guest.exports.__stack_pointer.value, 8176);
    guest.exports.__stack_pointer.value = 4000;
    guest.rewind('run', 0);
    assert.deepEqual(guest.logged, [4000]);
  });

  test('results are zero while unwinding', () => {
    const body = `
      (func (export "i32") (result i32) (call $pause (i32.const 1)))
      (func (export "i64") (result i64) (drop (call $pause (i32.const 1))) (i64.const 9))
      (func (export "pair") (result f32 f64) (f32.const 9) (f64.convert_i32_s (call $pause (i32.const 1))))`;
    const guest = new Guest(transform(wrapInModule(body)));
    assert.deepEqual(
      ['i32', 'i64', 'pair'].map((name) => guest.suspend(name)),
      [0, 0n, [0, 0]],
    );
  });
}

describe('our output', () => describeAbi(transformAsyncify));
describe("Binaryen's output", { skip: getSkipReason('wasm-opt-121') }, () =>
  describeAbi(transformWithBinaryen),
);

test('a frame of ours is a 4-byte header and its live locals', () => {
  const body = `
    (global $left (mut i32) (i32.const 100))
    (func $run (export "run") (local $live i32) (local $dead i64)
      (local.set $dead (i64.extend_i32_u (local.tee $live (global.get $left))))
      (global.set $left (i32.wrap_i64 (i64.sub (local.get $dead) (i64.const 1))))
      (if (global.get $left) (then (call $run)) (else (drop (call $pause (i32.const 0)))))
      (call $log (local.get $live)))`;
  const guest = new Guest(transformAsyncify(wrapInModule(body)));
  guest.suspend('run');
  // The import's argument has a frame of its own.
  assert.equal(guest.saved.length, 101 * 8);
});
