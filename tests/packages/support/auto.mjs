// Runs statements under `wasm-suspend/auto`, with a few small modules in scope.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { runScript } from '../../support/tools.mjs';
import { assemble, createEmptyDirectory, createProject, writeFiles } from './project.mjs';

const modules = {
  twice: `(import "m" "f" (func $f (result i32))) (import "m" "g" (func $g (result i32)))
    (func (export "run") (result i32) (i32.add (call $f) (i32.mul (call $f) (call $g))))`,
  owner: `(table (export "table") 1 1 funcref)
    (func (export "run") (result i32) (i32.add (i32.const 100) (call_indirect (result i32) (i32.const 0))))`,
  filler: `(import "m" "table" (table 1 funcref)) (import "m" "f" (func $f (result i32)))
    (elem (i32.const 0) $g) (func $g (result i32) (i32.add (call $f) (call $f)))`,
  borrower: `(import "m" "table" (table 1 funcref))
    (func (export "run") (result i32) (i32.add (i32.const 200) (call_indirect (result i32) (i32.const 0))))`,
  lateStub: `(import "m" "resolve" (func $resolve (result funcref))) (table 1 funcref)
    (func (export "run") (result i32)
      (table.set 0 (i32.const 0) (call $resolve)) (call_indirect (result i32) (i32.const 0)))`,
  externTable: `(import "m" "g" (func (result i32))) (table 1 funcref)
    (table (export "objects") 1 externref) (global (mut i32) (i32.const -1))`,
  stringLength: `(import "m" "f" (func $f (result externref)))
    (import "wasm:js-string" "length" (func $length (param externref) (result i32)))
    (func (export "run") (result i32) (call $length (call $f)))`,
};

let directory;

function createAutoProject() {
  const declarations = Object.entries(modules).map(
    ([name, text]) => `globalThis.${name} = Uint8Array.of(${[...assemble(`(module ${text})`)]});`,
  );
  const root = createProject({ 'modules.js': declarations.join('\n') });
  cpSync(join(root, 'node_modules/wasm-suspend'), join(root, 'copy'), { recursive: true });
  return root;
}

/**
 * Returns what `body` returns, and how often `f` suspended. `prelude` runs before `auto` is
 * imported. The cache is empty unless `cacheDirectory` is given.
 */
export async function evaluate(engine, body, options = {}) {
  const { prelude = '', flags, cacheDirectory = createEmptyDirectory() } = options;
  directory ??= createAutoProject();
  writeFiles(directory, {
    'main.js': `import './modules.js';
      ${prelude}
      const { configureAuto } = await import('wasm-suspend/auto');
      const { Instance, Module, Suspending, instantiate, promising } = WebAssembly;
      let suspensionCount = 0;
      const f = new Suspending(async () => ++suspensionCount);
      const g = () => 10;
      const result = await (async () => { ${body} })();
      (globalThis.print ?? console.log)(JSON.stringify({ result, suspensionCount }));`,
  });
  const runOptions = { timeout: 30_000, flags, env: { WASM_SUSPEND_CACHE_DIR: cacheDirectory } };
  return JSON.parse(await runScript(engine, join(directory, 'main.js'), runOptions));
}
