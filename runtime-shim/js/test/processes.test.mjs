// Runs the scripts in processes/, which need the garbage collector, engine flags or a fresh shim.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import {
  getCliPath,
  getSkipReason,
  root,
  runProgram,
  runScript,
} from '../../../tests/support/tools.mjs';
import { assemble, saveFile, tempDirectory, testDirectory, transform } from './support/build.mjs';
import { createCProgramText, large, mallocText, recurser, summer } from './support/modules.mjs';

const modules = {
  c: createCProgramText(mallocText),
  large: large.text,
  recurser: recurser.text,
  summer: summer.text,
  // `run(waits, touches)` calls slot 0 often, lets the host run in some ways, and calls slot 1.
  dispatcher: `(module (import "m" "f" (func $f (result i32))) (import "m" "touch" (func $touch))
    (table (export "table") 2 funcref) (elem (i32.const 0) $idle $own)
    (func $idle (result i32) (i32.const 0))
    (func $own (export "own") (result i32) (call $f))
    (func $busy (export "busy") (local $n i32)
      (loop $more
        (drop (call_indirect (result i32) (i32.const 0)))
        (br_if $more (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 99)))))
    (func (export "late") (drop (call $f)) (call $busy))
    (func (export "fails") (call $busy) (unreachable))
    (func (export "last") (result i32) (i32.add (call_indirect (result i32) (i32.const 1)) (i32.const 10)))
    (func (export "run") (param $waits i32) (param $touches i32) (result i32)
      (call $busy)
      (if (local.get $waits) (then (drop (call $f))))
      (if (local.get $touches) (then (call $touch)))
      (i32.add (call_indirect (result i32) (i32.const 1)) (i32.const 10))))`,
  holder: `(module (import "m" "f" (func $f))
    (func (export "run") (param externref) (result externref) (call $f) (local.get 0)))`,
  scaler: `(module (import "m" "scale" (func $scale (param i32) (result f64)))
    (func (export "run") (param i32) (result f64)
      (f64.add (call $scale (local.get 0)) (call $scale (local.get 0)))))`,
  // `walk(n, depth)` goes `n` frames deeper, or returns from `-n`. Then `f(depth)` gives the next `n`.
  walker: `(module (import "m" "f" (func $f (param i32) (result i32)))
    (func $walk (export "walk") (param $n i32) (param $depth i32) (result i32)
      (loop $next
        (local.set $n (if (result i32) (local.get $n)
          (then (call $walk (i32.sub (local.get $n) (i32.const 1)) (i32.add (local.get $depth) (i32.const 1))))
          (else (call $f (local.get $depth)))))
        (br_if $next (i32.ge_s (local.get $n) (i32.const 0))))
      (i32.add (local.get $n) (i32.const 1))))`,
  runaway: `(module (import "m" "f" (func $f (result i32))) (import "m" "table" (table 1 funcref))
    (func $direct (export "direct") (result i32) (i32.add (call $f) (call $direct)))
    (func (export "indirect") (result i32) (i32.add (call $f) (call_indirect (result i32) (i32.const 0)))))`,
  plugin: `(module (import "m" "f" (func $f (result i32))) (import "m" "table" (table 1 funcref))
    (func (export "run") (result i32) (i32.xor (call $f) (i32.const 0))))`,
  forwarder: `(module (import "m" "f" (func $f (result i32)))
    (func $forward (export "run") (result i32) (i32.add (call $f) (i32.const 1))))`,
  'table-caller': `(module (import "m" "table" (table 1 funcref))
    (func (export "run") (result i32) (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 1))))`,
  crasher: `(module (import "m" "f" (func $f (result i32)))
    (func $crash (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
    (func $parse (result i32) (i32.add (call $crash (call $f)) (i32.const 1)))
    (func $load (result i32) (i32.add (call $parse) (i32.const 1)))
    (func $main (export "run") (result i32) (i32.add (call $load) (i32.const 1))))`,
  threaded: `(module (import "m" "f" (func $f (result i32))) (import "m" "memory" (memory 1 1 shared))
    (func (export "run") (param i32)
      (drop (i32.atomic.rmw.add (i32.const 0) (i32.add (local.get 0) (call $f))))))`,
};

const uninstrumented = `(module (import "m" "own" (func $own (result i32))) (import "m" "table" (table 2 funcref))
  (elem (i32.const 1) $between) (func $between (result i32) (i32.add (call $own) (i32.const 7))))`;

before(async () => {
  for (const [name, text] of Object.entries(modules)) saveFile(`${name}.wasm`, transform(text));
  saveFile('uninstrumented.wasm', assemble(uninstrumented));
  cpSync(join(root, 'dist'), join(tempDirectory, 'copy'), {
    recursive: true,
    filter: (path) => !path.endsWith('dist/bundler'),
  });
  saveFile('copy/package.json', '{ "type": "module" }');
  await runProgram(getCliPath(), ['--companion', join(tempDirectory, 'companion.wasm')]);
});

/** The engine's flags for each script with its arguments. */
const scripts = {
  abandoned: ['--expose-gc'],
  flat: ['--expose-gc'],
  million: [],
  full: ['--wasm-max-mem-pages=16'],
  deep: [],
  workers: [],
  precompiled: [],
  stored: [],
  unseen: [],
  runaway: [],
  'frame-memory': [],
  'dropped-instances': ['--expose-gc'],
  'stack-trace': [],
  'two-copies copy/polyfill wasm-suspend copy/index': [],
  'two-copies wasm-suspend copy/polyfill': [],
  'two-copies copy/index wasm-suspend/polyfill wasm-suspend': [],
  'two-copies wasm-suspend/polyfill copy/polyfill copy/index': [],
  'patched-globals package replace': [],
  'patched-globals replace polyfill': [],
  'patched-globals polyfill replace': [],
  'patched-globals freeze package': [],
  'patched-globals package freeze': [],
  'patched-globals freeze polyfill': [],
  'patched-globals polyfill freeze': [],
  'patched-globals polyfill': ['--frozen-intrinsics'],
};

for (const engine of ['node20', 'node26']) {
  for (const [command, flags] of Object.entries(scripts)) {
    test(`${command} on ${engine}`, { skip: getSkipReason(engine) }, async () => {
      const [name, ...args] = command.split(' ');
      const options = {
        args,
        flags,
        cwd: tempDirectory,
        timeout: process.env.SOAK ? 1_200_000 : undefined,
      };
      await runScript(engine, join(testDirectory, `processes/${name}.mjs`), options);
    });
  }
}
