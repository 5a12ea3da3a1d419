// What each `--pass-arg=asyncify-KEY` does to the running module.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Guest, assertTrapsIn, transformAsyncify, wrapInModule } from './guest.mjs';

const CHAIN = wrapInModule(`
  (table funcref (elem $leaf))
  (func $leaf (result i32) (i32.add (call $pause (i32.const 1)) (i32.const 1)))
  (func $middle (result i32) (i32.add (call $leaf) (i32.const 100)))
  (func $direct (export "direct") (result i32) (i32.add (call $middle) (i32.const 1000)))
  (func $indirect (export "indirect") (result i32)
    (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 2000)))`);
const RESULTS = { direct: 1111, indirect: 2011 };

function assertSuspends(name, ...keys) {
  const expected = { result: RESULTS[name], suspensions: 1 };
  assert.deepEqual(new Guest(transformAsyncify(CHAIN, ...keys)).complete(name), expected);
}

function assertTraps(name, expectedFrame, ...keys) {
  const guest = new Guest(transformAsyncify(CHAIN, ...keys));
  assertTrapsIn(/left.out/, () => guest.exports[name]());
  guest.exports.asyncify_stop_unwind();
  assert.throws(() => guest.exports[name](), { stack: expectedFrame });
}

function assertRejectsUnwinding(name, ...keys) {
  assertTrapsIn(/not_listed/, () => new Guest(transformAsyncify(CHAIN, ...keys)).exports[name]());
}

test('imports', () => {
  assertSuspends('direct');
  assertSuspends('direct', 'imports@');
  assertSuspends('direct', 'imports@env.log,e*.p*se');
  assertRejectsUnwinding('direct', 'imports@env.log');
});

test('ignore-imports', () => {
  assertRejectsUnwinding('direct', 'ignore-imports');
  assertSuspends('direct', 'ignore-imports', 'imports@env.pause');
});

test('ignore-indirect', () => {
  assertSuspends('direct', 'ignore-indirect');
  assertTraps('indirect', /at indirect /, 'ignore-indirect');
  assertSuspends('indirect', 'ignore-indirect', 'addlist@indirect');
  assertSuspends('indirect', 'ignore-indirect', 'onlylist@indirect,leaf');
});

test('removelist', () => {
  assertSuspends('indirect', 'removelist@middle');
  assertTraps('direct', /at middle /, 'removelist@middle');
  assertTraps('direct', /at middle /, 'blacklist@mid*', 'asserts');
});

test('addlist and propagate-addlist', () => {
  const body = `
    (table funcref (elem $leaf))
    (func $leaf (result i32) (call $pause (i32.const 1)))
    (func $dispatch (result i32) (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 1)))
    (func (export "run") (result i32) (i32.add (call $dispatch) (i32.const 100)))`;
  const build = (...keys) =>
    new Guest(
      transformAsyncify(wrapInModule(body), 'ignore-indirect', 'addlist@dispatch', ...keys),
    );
  assertTrapsIn(/left.out/, () => build().exports.run());
  assert.deepEqual(build('propagate-addlist').complete('run'), { result: 111, suspensions: 1 });
});

test('onlylist', () => {
  assertSuspends('direct', 'onlylist@direct,middle,leaf');
  assertTraps('indirect', /at indirect /, 'whitelist@direct,middle,leaf');
  assert.throws(
    () => transformAsyncify(CHAIN, 'onlylist@leaf', 'addlist@middle'),
    /cannot be combined/,
  );
});

test('a function that is left out may be unwound through in tail position', () => {
  const body = `
    (func $leaf (result i32) (i32.add (call $pause (i32.const 1)) (i32.const 1)))
    (func $forward (export "run") (result i32) (call $leaf))`;
  const guest = new Guest(transformAsyncify(wrapInModule(body), 'removelist@forward'));
  assert.deepEqual(guest.complete('run'), { result: 11, suspensions: 1 });
});

test('export-globals and import-globals let two instances unwind together', () => {
  const library = new Guest(transformAsyncify(CHAIN, 'export-globals'));
  const { memory, direct, __asyncify_state, __asyncify_data } = library.exports;
  const program = `(module
    (import "env" "memory" (memory 1))
    (import "env" "direct" (func $direct (result i32)))
    (func (export "run") (param i32) (result i32) (i32.add (call $direct) (local.get 0))))`;
  for (const key of ['import-globals', 'relocatable']) {
    const env = { memory, direct, __asyncify_state, __asyncify_data };
    const { run } = new Guest(transformAsyncify(program, key), env).exports;
    assert.equal(run(5), 0);
    library.exports.asyncify_stop_unwind();
    library.resumeValue = 10;
    library.exports.asyncify_start_rewind(library.buffer);
    assert.equal(run(), 1116);
  }
});
