// The npm package asyncify-wasm, unmodified, as the host.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import '../../corpus/fetch.mjs';
import { assertTrapsIn, transformAsyncify, wrapInModule } from './guest.mjs';

const { instantiate } = await import('../../corpus/node_modules/asyncify-wasm/dist/asyncify.mjs');

const wasm = transformAsyncify(
  wrapInModule(`(func $fibonacci (export "fibonacci") (param $n i32) (result i32)
    (if (result i32) (i32.lt_u (local.get $n) (i32.const 2))
      (then (call $pause (local.get $n)))
      (else (i32.add (call $fibonacci (i32.sub (local.get $n) (i32.const 1)))
                     (call $fibonacci (i32.sub (local.get $n) (i32.const 2)))))))`),
);

async function fibonacci(n, pause) {
  const { instance } = await instantiate(wasm, { env: { pause, log() {} } });
  return instance.exports.fibonacci(n);
}

test('waits for each promise, and passes plain values through', async () => {
  let waits = 0;
  assert.equal(await fibonacci(10, (n) => n && (waits++, setImmediate(n))), 55);
  assert.equal(waits, 55);
});

test('a rejection reaches the caller', async () => {
  await assert.rejects(
    fibonacci(5, () => Promise.reject(new Error('no'))),
    /no/,
  );
});

test('overflowing its fixed buffer traps by name', async () => {
  const error = await fibonacci(1000, setImmediate).catch((thrown) => thrown);
  assertTrapsIn(/buffer.*full/, () => {
    throw error;
  });
});
