// Compiles trap.c with DWARF and a source map.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root, runProgram, getToolPath } from '../support/tools.mjs';

export const source = join(root, 'tests/debug/trap.c');

/**
 * Gives a directory that holds app.wasm and app.wasm.map until the test ends.
 * @param {import('node:test').TestContext} t
 * @param {string[]} flags
 * @returns {Promise<string>}
 */
export async function build(t, flags) {
  const cwd = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  // Without a C library, which Emscripten would take a minute to compile.
  const bare = ['-nostdlib', '--no-entry', '-sERROR_ON_UNDEFINED_SYMBOLS=0'];
  await runProgram(
    getToolPath('emcc'),
    [source, '-o', 'app.wasm', '-gsource-map', ...bare, ...flags],
    { cwd },
  );
  return cwd;
}
