// What other tools assume about the output of `wasm-opt --asyncify`, and about its arguments.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { getCliPath, getSkipReason, getToolPath } from '../support/tools.mjs';
import { Guest, assertTrapsIn, transformAsyncify, wrapInModule } from './guest.mjs';
import { createDirectory } from './support.mjs';

const runTool = (name, args, input) =>
  execFileSync(join(dirname(getToolPath('wasm-opt-121')), name), args, { input, stdio: 'pipe' });

describe('with Binaryen', { skip: getSkipReason('wasm-opt-121') }, () => {
  test('an MVP module stays MVP, and runs after wasm-opt and wasm2js', async () => {
    const levelCount = 150;
    const levels = Array.from(
      { length: levelCount },
      (_, level) => `(func $level${level} (param $a i32) (param $b i64) (param $c f64) (result i64)
        (i64.add (call $level${level + 1} (local.get $a) (local.get $b) (local.get $c))
          (i64.add (local.get $b) (i64.trunc_f64_s (f64.add (local.get $c) (f64.convert_i32_s (local.get $a)))))))`,
    );
    const input = wrapInModule(`(table (export "table") funcref (elem $level0)) ${levels.join('\n')}
      (func $level${levelCount} (param i32 i64 f64) (result i64) (i64.extend_i32_u (call $pause (i32.const 1))))
      (func (export "run") (result i32) (i32.wrap_i64 (call_indirect (param i32 i64 f64) (result i64)
        (i32.const 1) (i64.const 2) (f64.const 3) (i32.const 0))))`);
    const expected = { result: levelCount * 6 + 10, suspensions: 1 };
    const directory = createDirectory('mvp-');
    for (const goal of ['balanced', 'speed']) {
      const wasm = execFileSync(getCliPath(), ['--abi=asyncify', `--optimize=${goal}`], { input });
      const guest = new Guest(runTool('wasm-opt', ['-', '-mvp', '-O1', '-o', '-'], wasm));
      guest.useBuffer(1024, 8000);
      assert.deepEqual(guest.complete('run'), expected);

      const wasmPath = join(directory, `${goal}.wasm`);
      writeFileSync(wasmPath, wasm);
      const script = String(runTool('wasm2js', [wasmPath, '-mvp', '--emscripten']));
      const env = { pause: (value) => guest.pause(value), log() {} };
      guest.exports = new Function(`${script}; return instantiate;`)()({ env });
      guest.useBuffer(1024, 8000);
      assert.deepEqual(guest.complete('run'), expected);
    }
  });

  test('the features section gains nothing', () => {
    const input = runTool(
      'wasm-opt',
      ['-', '--enable-sign-ext', '--emit-target-features', '-o', '-'],
      wrapInModule('(func (export "run") (result i32) (i32.eqz (call $pause (i32.const 1))))'),
    );
    const readFeatures = (wasm) =>
      WebAssembly.Module.customSections(new WebAssembly.Module(wasm), 'target_features');
    assert.equal(readFeatures(input).length, 1);
    assert.deepEqual(readFeatures(transformAsyncify(input)), readFeatures(input));
  });

  test("a list in wasm-opt's spelling uses its names", () => {
    const body = `
      (func $first (@name "step(int, char)") (result i32) (i32.const 1))
      (func $second (@name "step(int, char)") (result i32) (i32.add (call $pause (i32.const 1)) (call $first)))
      (func (export "run") (result i32) (i32.add (call $second) (i32.const 100)))`;
    const expected = { result: 111, suspensions: 1 };
    for (const name of ['step(int, char)_3', String.raw`step\28int\2c\20char\29_3`]) {
      assert.deepEqual(
        new Guest(transformAsyncify(wrapInModule(body), `onlylist@2,${name}`)).complete('run'),
        expected,
      );
    }
    assertTrapsIn(/left.out/, () =>
      new Guest(transformAsyncify(wrapInModule(body), 'onlylist@2,step(int, char)')).exports.run(),
    );

    // The native flags count imports too.
    const args = ['--abi=asyncify', '--only=4', '--only=step*'];
    const input = wrapInModule(
      `${body.replace('(export "run")', '')} (func (export "run") (result i32) (call 4))`,
    );
    assert.deepEqual(
      new Guest(execFileSync(getCliPath(), args, { input })).complete('run'),
      expected,
    );
  });

  test('a module that uses Asyncify is refused only by the same ABI', () => {
    const input = runTool(
      'wasm-opt',
      ['-', '--asyncify', '-o', '-'],
      wrapInModule('(func (export "run") (result i32) (i32.eqz (call $pause (i32.const 1))))'),
    );
    assert.throws(() => transformAsyncify(input), /already transformed/);
    assert.ok(WebAssembly.validate(execFileSync(getCliPath(), [], { input })));
  });
});

test('a function on both the add list and the remove list is an error', () => {
  const wat = wrapInModule('(func $both (export "run") (drop (call $pause (i32.const 1))))');
  assert.throws(
    () => transformAsyncify(wat, 'addlist@bo*', 'removelist@both'),
    /`both` is on both/,
  );
});

test('`memory` is ignored in a module with one memory', () => {
  const wat = wrapInModule('(func (export "run") (result i32) (call $pause (i32.const 1)))');
  const guest = new Guest(transformAsyncify(wat, 'memory@other', 'ignore-unwind-from-catch'));
  assert.deepEqual(guest.complete('run'), { result: 10, suspensions: 1 });
});
