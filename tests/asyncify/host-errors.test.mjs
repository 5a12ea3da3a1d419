// A host or a list that does not fit the module gets a trap or an error, never a wrong value.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { getCliPath } from '../support/tools.mjs';
import { Guest, assertTrapsIn, transformAsyncify, wrapInModule } from './guest.mjs';

describe('an import that is not listed', () => {
  const CALLS = {
    directly: '(i32.add (call $pause (i32.const 1)) (i32.const 1))',
    'in tail position': '(call $pause (i32.const 1))',
    'by a tail call': '(return_call $pause (i32.const 1))',
    'through a table': '(call_indirect (param i32) (result i32) (i32.const 1) (i32.const 0))',
  };
  const createModule = (call) =>
    wrapInModule(`(table funcref (elem $pause)) (func (export "run") (result i32) ${call})`);

  for (const [title, call] of Object.entries(CALLS)) {
    test(`traps when it unwinds, called ${title}`, () => {
      for (const key of ['imports@env.log', 'ignore-imports']) {
        const guest = new Guest(transformAsyncify(createModule(call), key));
        assertTrapsIn(/not_listed/, () => guest.exports.run());
      }
    });
  }

  test('suspends through an exported table, as in Binaryen', () => {
    const wat = createModule(CALLS['through a table']).replace('(table', '(table (export "table")');
    const guest = new Guest(transformAsyncify(wat, 'ignore-imports'));
    assert.deepEqual(guest.complete('run'), { result: 10, suspensions: 1 });
  });

  test('may be called while the state is not normal', () => {
    const body = `(func (export "run") (result i32) ${CALLS.directly})
      (func (export "trace") (call $log (i32.const 7)))`;
    const guest = new Guest(transformAsyncify(wrapInModule(body), 'imports@env.pause'));
    guest.exports.run();
    guest.exports.trace();
    guest.exports.asyncify_stop_unwind();
    guest.exports.asyncify_start_rewind(guest.buffer);
    guest.exports.trace();
    assert.deepEqual([guest.logged, guest.rewind('run', 10)], [[7, 7], 11]);
  });

  test('is an error if no pattern matches, or an exact import does not', () => {
    const input = createModule(CALLS.directly);
    assert.throws(
      () => transformAsyncify(input, 'imports@env.pase,env.invoke_*'),
      /nothing could suspend.*`env.pause`/s,
    );
    const args = '--abi asyncify --import env.log --exact-import env pase'.split(' ');
    assert.throws(
      () => execFileSync(getCliPath(), args, { input, stdio: 'pipe' }),
      /`pase` from `env`/,
    );
  });
});

describe('another function that is called while rewinding', () => {
  const BODIES = {
    'after a call': '(i32.add (call $pause (i32.const 1)) (i32.const 1))',
    'in tail position': '(call $pause (i32.const 1))',
    'by a tail call': '(return_call $pause (i32.const 1))',
    'without returning': '(call $block) (unreachable)',
  };
  for (const [title, body] of Object.entries(BODIES)) {
    for (const flags of [[], ['--optimize=speed']]) {
      test(`traps and leaves the buffer intact: both suspend ${title} ${flags}`, () => {
        const input = wrapInModule(`
          (func $block (call $log (call $pause (i32.const 1))) (unreachable))
          (func (export "run") (result i32) ${body})
          (func (export "other") (result i32) ${body})`);
        const guest = new Guest(
          execFileSync(getCliPath(), ['--abi=asyncify', ...flags], { input }),
        );
        guest.suspend('run');
        assertTrapsIn(/not_its_own/, () => guest.rewind('other', 10));
        assert.deepEqual(guest.paused, [1]);
        if (title === 'without returning') {
          assert.throws(() => guest.rewind('run', 10), WebAssembly.RuntimeError);
          assert.deepEqual(guest.logged, [10]);
        } else {
          assert.equal(guest.rewind('run', 10), title === 'after a call' ? 11 : 10);
        }
      });
    }
  }
});

describe('a foreign function whose slot is replaced before the rewinding', () => {
  const createLibrary = (addend, key = 'import-globals') =>
    transformAsyncify(
      `(module
        (import "env" "pause" (func $pause (param i32) (result i32)))
        (import "env" "memory" (memory 1))
        (func (export "suspending") (result i32) (i32.add (call $pause (i32.const 1)) (i32.const ${addend})))
        (func (export "plain") (result i32) (i32.const ${addend})))`,
      key,
    );

  /** Suspends in the first of two libraries. */
  function suspendInLibrary(extraDefinition = '') {
    const body = `(table (export "table") 1 funcref) ${extraDefinition}
      (func (export "run") (result i32)
        (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 100)))`;
    const guest = new Guest(transformAsyncify(wrapInModule(body), 'export-globals'));
    const env = { ...guest.exports, pause: (value) => guest.pause(value) };
    const [first, second] = [1, 2].map((addend) => new Guest(createLibrary(addend), env).exports);
    guest.exports.table.set(0, first.suspending);
    guest.suspend('run');
    return { guest, second };
  }

  test('traps in a module without reference types', () => {
    for (const [name, trap] of [
      ['plain', /slot_was_replaced/],
      ['suspending', /not_its_own/],
    ]) {
      const { guest, second } = suspendInLibrary();
      guest.exports.table.set(0, second[name]);
      assertTrapsIn(trap, () => guest.rewind('run', 10));
    }
  });

  test('is resumed in a module with reference types, whose buffer can still be replayed', () => {
    const { guest, second } = suspendInLibrary('(global externref (ref.null extern))');
    const [position, original] = [guest.header[0], guest.exports.table.get(0)];
    guest.exports.table.set(0, second.plain);
    assert.equal(guest.rewind('run', 10), 111);
    guest.exports.table.set(0, original);
    guest.header[0] = position;
    assert.equal(guest.rewind('run', 20), 121);
  });
});

test('a callee that overwrites its own slot is resumed', () => {
  const body = `(table (export "table") 1 funcref) (elem declare func $first $second)
    (func $first (result i32) (table.set (i32.const 0) (ref.func $second)) (call $pause (i32.const 1)))
    (func $second (result i32) (i32.const 2))
    (func (export "run") (result i32)
      (table.set (i32.const 0) (ref.func $first))
      (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 100)))`;
  const guest = new Guest(transformAsyncify(wrapInModule(body)));
  assert.deepEqual(guest.complete('run'), { result: 110, suspensions: 1 });
});

describe('saved references', () => {
  const wasm = transformAsyncify(
    wrapInModule(`(func (export "run") (param externref) (result externref)
      (drop (call $pause (i32.const 1))) (local.get 0))`),
  );

  test("a copy from another instance does not get this instance's reference", () => {
    for (const [ownAddress, copyAddress] of [
      [1024, 4096],
      [4096, 1024],
    ]) {
      const [source, target] = [new Guest(wasm), new Guest(wasm)];
      source.suspend('run', Math);
      target.useBuffer(ownAddress, 100);
      target.suspend('run', JSON);
      target.useBuffer(copyAddress, 100);
      target.bytes.set(source.saved, copyAddress + 8);
      target.header[0] += source.saved.length;
      assertTrapsIn(/reference/, () => target.rewind('run', 0));
      target.buffer = ownAddress;
      assert.equal(target.rewind('run', 0), JSON);
    }
  });

  test('a buffer may be copied out, reused and copied back', () => {
    const guest = new Guest(wasm);
    const copies = Array.from({ length: 4000 }, (_, index) => {
      guest.useBuffer(1024, 100);
      guest.suspend('run', `value ${index}`);
      return guest.bytes.slice(1024, guest.header[0]);
    });
    for (const [index, copy] of copies.entries()) {
      guest.bytes.set(copy, 1024);
      assert.equal(guest.rewind('run', 0), `value ${index}`);
    }
  });

  test('those of overwritten buffers are released, and that of a pending one is not', async () => {
    const { setFlagsFromString } = await import('node:v8');
    const { runInNewContext } = await import('node:vm');
    const { setImmediate } = await import('node:timers/promises');
    setFlagsFromString('--expose-gc');
    const guest = new Guest(wasm);
    guest.suspend('run', Math);
    const weakReferences = Array.from({ length: 50_000 }, () => {
      const object = {};
      guest.useBuffer(4096, 100);
      guest.suspend('run', object);
      return new WeakRef(object);
    });
    await setImmediate();
    runInNewContext('gc')();
    const aliveCount = weakReferences.filter((reference) => reference.deref()).length;
    assert.ok(aliveCount < 7000, `${aliveCount} are alive`);
    guest.buffer = 1024;
    assert.equal(guest.rewind('run', 0), Math);
  });
});

test('a callee that never returns may have another result type than its omitted caller', () => {
  const body = `
    (func $forever (result i32) (loop (drop (call $pause (i32.const 1))) (br 0)) (unreachable))
    (func $omitted (param i32) (if (local.get 0) (then (drop (call $forever)) (call $log (i32.const 0)))))
    (func (export "run") (param i32 i64)
      (call $omitted (i32.const 0))
      (call $log (i32.wrap_i64 (local.get 1)))
      (call $omitted (i32.const 1))
      (call $log (local.get 0)))`;
  const guest = new Guest(transformAsyncify(wrapInModule(body)));
  guest.suspend('run', 5, 6n);
  const { saved } = guest;
  guest.rewind('run', 0, 0, 0n);
  assert.deepEqual([guest.paused.length, guest.saved], [3, saved]);
});
