// What Binaryen refuses or gets wrong, and what needs a recent engine. `beyond.test.mjs` runs this.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Guest, assertTrapsIn, transformAsyncify, wrapInModule } from './guest.mjs';

/** `run` must give `result` after `suspensions`, and log each value once. */
function testCompletion(title, body, { result, suspensions = 1, logged = [], args = [] }) {
  test(title, () => {
    const guest = new Guest(transformAsyncify(wrapInModule(body)));
    assert.deepEqual(guest.complete('run', ...args), { result, suspensions });
    assert.deepEqual(guest.logged, logged);
  });
}

const KEEP_REFERENCE = `(func (export "run") (param externref) (result externref)
  (drop (call $pause (i32.const 1))) (local.get 0))`;

testCompletion('a live reference', KEEP_REFERENCE, { args: [Math], result: Math });

testCompletion(
  'a non-nullable result',
  `(type $box (struct (field i32)))
   (func $box (result (ref $box)) (struct.new $box (call $pause (i32.const 1))))
   (func (export "run") (result i32) (struct.get $box 0 (call $box)))`,
  { result: 10 },
);

testCompletion(
  'br_on_cast and br_on_null',
  `(func (export "run") (result i32)
     (block $null
       (return (i31.get_s
         (block $small (result (ref i31))
           (br_on_cast $small (ref any) (ref i31) (br_on_null $null (ref.i31 (call $pause (i32.const 4)))))
           (unreachable))
         (drop (call $pause (i32.const 1))))))
     (i32.const -1))`,
  { result: 40, suspensions: 2 },
);

testCompletion(
  'try_table, and an exnref held across a suspension',
  `(tag $oops (param i32))
   (func $fail (throw $oops (call $pause (i32.const 1))))
   (func (export "run") (result i32)
     (block $outer (result i32)
       (try_table (catch $oops $outer)
         (block $inner (result exnref) (try_table (catch_all_ref $inner) (call $fail)) (unreachable))
         (call $log (call $pause (i32.const 2)))
         (throw_ref))
       (unreachable)))`,
  { result: 10, suspensions: 2, logged: [20] },
);

testCompletion(
  'a suspension in a legacy catch, before a rethrow',
  `(tag $oops (param i32))
   (func (export "run") (result i32)
     try (result i32)
       try (throw $oops (i32.const 7))
       catch $oops (call $log (call $pause)) (rethrow 0)
       end
       (i32.const -1)
     catch $oops
     end)`,
  { result: 7, logged: [70] },
);

testCompletion(
  'tail calls, in a buffer too small for a frame each',
  `(func $count (export "run") (param $left i32) (result i32)
     (if (i32.eqz (local.get $left)) (then (return_call $pause (i32.const 3))))
     (return_call $again (i32.sub (local.get $left) (i32.const 1))))
   (func $again (param i32) (result i32) (return_call $count (local.get 0)))`,
  { args: [100_000], result: 30 },
);

testCompletion(
  'call_ref runs nothing twice',
  `(type $get (func (result i32)))
   (elem declare func $leaf)
   (func $leaf (result i32) (call $log (i32.const 2)) (i32.add (call $pause (i32.const 1)) (i32.const 1)))
   (func (export "run") (result i32)
     (call $log (i32.const 1)) (i32.add (call_ref $get (ref.func $leaf)) (i32.const 100)))`,
  { result: 111, logged: [1, 2] },
);

test('a table slot that changes before the rewinding', () => {
  const body = `
    (table (export "table") funcref (elem $first $second))
    (func $first (result i32) (i32.add (call $pause (i32.const 1)) (i32.const 1)))
    (func $second (result i32) (i32.add (call $pause (i32.const 2)) (i32.const 2)))
    (func (export "run") (result i32)
      (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 100)))`;
  const guest = new Guest(transformAsyncify(wrapInModule(body)));
  guest.suspend('run');
  guest.exports.table.set(0, guest.exports.table.get(1));
  assert.equal(guest.rewind('run', 10), 111);
});

test('a full buffer traps by name before anything after it is written', () => {
  const wasm = transformAsyncify(
    wrapInModule(`(func $run (export "run") (param i32 i64) (result i64)
    (if (result i64) (local.get 0)
      (then (i64.add (call $run (i32.sub (local.get 0) (i32.const 1)) (local.get 1)) (local.get 1)))
      (else (i64.extend_i32_u (call $pause (i32.const 0))))))`),
  );
  for (let size = 0; size <= 40; size++) {
    const guest = new Guest(wasm);
    guest.useBuffer(1024, size);
    const followingBytes = guest.bytes.subarray(guest.header[1]).fill(0xaa);
    assertTrapsIn(/buffer.*full/, () => guest.exports.run(100, -1n));
    assert.ok(followingBytes.every((byte) => byte === 0xaa));
  }
});

test('a buffer with a reference traps by name when it is replayed or moved', () => {
  const wasm = transformAsyncify(wrapInModule(KEEP_REFERENCE));
  const [guest, other] = [new Guest(wasm), new Guest(wasm)];
  guest.suspend('run', Math);
  const position = guest.header[0];
  other.bytes.set(guest.bytes);
  assertTrapsIn(/reference/, () => other.rewind('run', 0));

  assert.equal(guest.rewind('run', 0), Math);
  guest.header[0] = position;
  assertTrapsIn(/reference/, () => guest.rewind('run', 0));
});

test('a replayed buffer never gets a reference that was saved later', () => {
  const guest = new Guest(transformAsyncify(wrapInModule(KEEP_REFERENCE)));
  guest.suspend('run', Math);
  const position = guest.header[0];
  guest.rewind('run', 0);
  guest.useBuffer(4096, 1000);
  guest.suspend('run', JSON);
  guest.buffer = 1024;
  guest.header[0] = position;
  assertTrapsIn(/reference/, () => guest.rewind('run', 0));
});

const ADD = `(func (export "run") (param i32) (result i32) (i32.add (call $pause (i32.const 1)) (local.get 0)))`;

test('a 64-bit memory has 64-bit pointers', () => {
  const wasm = transformAsyncify(wrapInModule(ADD).replace('"memory") 1', '"memory") i64 1'));
  const guest = new Guest(wasm);
  const header = new BigUint64Array(guest.exports.memory.buffer, 2048, 2);
  header.set([2064n, 3000n]);
  guest.buffer = 2048n;
  assert.deepEqual(guest.complete('run', 5), { result: 15, suspensions: 1 });
  assert.deepEqual([...header], [2064n, 3000n]);
});

test('`memory` chooses among several', () => {
  const wat = wrapInModule(ADD, '(memory (export "other") 1)');
  const usual = new Guest(transformAsyncify(wat));
  assert.deepEqual(usual.complete('run', 5), { result: 15, suspensions: 1 });
  assert.ok(new Uint8Array(usual.exports.other.buffer).every((byte) => byte === 0));

  const chosen = new Guest(transformAsyncify(wat, 'memory@other'));
  chosen.bytes.fill(0);
  new Uint32Array(chosen.exports.other.buffer, chosen.buffer).set([2000, 3000]);
  assert.deepEqual(chosen.complete('run', 5), { result: 15, suspensions: 1 });
  assert.ok(chosen.bytes.every((byte) => byte === 0));
});

test('`in-secondary-memory` leaves the first memory alone', () => {
  const guest = new Guest(
    transformAsyncify(wrapInModule(ADD), 'in-secondary-memory', 'secondary-memory-size@2'),
  );
  guest.bytes.fill(0);
  guest.buffer = 70_000;
  new Uint32Array(guest.exports.asyncify_memory.buffer, guest.buffer).set([70_008, 71_000]);
  assert.deepEqual(guest.complete('run', 5), { result: 15, suspensions: 1 });
  assert.ok(guest.bytes.every((byte) => byte === 0));
});

test('a guest that switches by itself keeps values of every type, near the intrinsics and far', () => {
  const intrinsics = ['start_unwind', 'stop_unwind', 'start_rewind', 'stop_rewind'].map((name) => {
    const params = name.startsWith('start') ? '(param i32)' : '';
    return `(import "asyncify" "${name}" (func $${name} ${params}))`;
  });
  // Each level yields, calls the next, and then adds 1 + 2 + 3 + 4 + 5 + 6 from what it kept.
  const level = (n) => `
    (func $level${n} (param $a i32) (result f64)
      (local $b i64) (local $c f32) (local $d f64) (local $e v128) (local $f i31ref)
      (local.set $b (i64.const 2)) (local.set $c (f32.const 3)) (local.set $d (f64.const 4))
      (local.set $e (v128.const i64x2 0 5)) (local.set $f (ref.i31 (i32.const 6)))
      (drop (call $yield))
      (f64.add (call $level${n + 1} (i32.const 1))
        (f64.add (f64.add (local.get $d) (f64.promote_f32 (local.get $c)))
          (f64.convert_i64_s (i64.add (i64.add (local.get $b) (i64x2.extract_lane 1 (local.get $e)))
            (i64.extend_i32_s (i32.add (local.get $a) (i31.get_s (local.get $f)))))))))`;
  const relay = (n) =>
    `(func $relay${n} (result f64) (f64.add (call $relay${n + 1}) (f64.const 100)))`;
  const each = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join('');
  const body = `
    (global $asleep (mut i32) (i32.const 0))
    (func $yield (result f64)
      (if (global.get $asleep) (then (call $stop_rewind)) (else (call $start_unwind (i32.const 1024))))
      (global.set $asleep (i32.eqz (global.get $asleep)))
      (f64.const 0.5))
    ${each(3, level)} (func $level3 (param i32) (result f64) (call $yield))
    ${each(20, relay)} (func $relay20 (result f64) (call $level0 (i32.const 1)))
    (func (export "run") (result f64 i32) (local $result f64) (local $yields i32)
      (loop $again
        (local.set $result (call $relay0))
        (if (global.get $asleep) (then
          (local.set $yields (i32.add (local.get $yields) (i32.const 1)))
          (call $stop_unwind) (call $start_rewind (i32.const 1024)) (br $again))))
      (local.get $result) (local.get $yields))`;
  const guest = new Guest(transformAsyncify(wrapInModule(body, intrinsics.join('\n'))));
  assert.deepEqual(guest.exports.run(), [20 * 100 + 3 * 21 + 0.5, 4]);
});
