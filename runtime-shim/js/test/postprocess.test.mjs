// Output that Binaryen's tools have changed works, or fails with an error that says that it changed.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { getSkipReason, runProgram, getToolPath } from '../../../tests/support/tools.mjs';
import { saveFile, tempDirectory, transform } from './support/build.mjs';

const text = `(module
  (import "env" "unused" (func))
  (import "env" "f" (func $f (result i32)))
  (func (export "run") (result i32) (i32.add (i32.const 1000) (call $f))))`;

const FEATURES = ['multivalue', 'reference-types', 'bulk-memory'].map((name) => `--enable-${name}`);

const passes = {
  '-O2': 1005,
  '-Oz --converge': 1005,
  '--strip-debug --strip-producers': 1005,
  '--minify-imports': undefined,
  '--minify-imports-and-exports': undefined,
  '--minify-imports-and-exports-and-modules': undefined,
};

for (const [flags, expected] of Object.entries(passes)) {
  test(
    `wasm-opt ${flags} after the transform`,
    { skip: getSkipReason('wasm-opt-121') },
    async () => {
      const path = saveFile('changed.wasm', transform(text));
      const args = [path, '-o', path, ...FEATURES, ...flags.split(' ')];
      const renames = await runProgram(getToolPath('wasm-opt-121'), args, { cwd: tempDirectory });
      const getName = (name) => new RegExp(`^${name} => (.*)`, 'm').exec(renames)?.[1] ?? name;
      const env = { [getName('unused')]() {}, [getName('f')]: new Suspending(async () => 5) };
      const call = async () => {
        const { exports } = new Instance(new WebAssembly.Module(readFileSync(path)), {
          env,
          a: env,
        });
        return promising(exports[getName('run')])();
      };
      if (expected) assert.equal(await call(), expected);
      else await assert.rejects(call, /LinkError: the module was changed after the transform/);
    },
  );
}
