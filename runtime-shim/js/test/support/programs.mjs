// Builds and transforms the programs of ../programs, and checks what they did.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, runProgram, getToolPath } from '../../../../tests/support/tools.mjs';
import { saveFile, tempDirectory, testDirectory, transform } from './build.mjs';

export const sqliteDirectory = join(root, 'corpus/node_modules/@journeyapps/wa-sqlite');

/** Leaves sqlite.wasm, main.mjs, main.wasm and side.wasm in the temporary directory. */
export async function buildPrograms() {
  await runProgram(join(root, 'scripts/install-packages'), [join(root, 'corpus')], {
    timeout: 600_000,
  });
  saveFile(
    'sqlite.wasm',
    transform(readFileSync(join(sqliteDirectory, 'dist/wa-sqlite-jspi.wasm'))),
  );

  const compile = (name, ...flags) =>
    runProgram(
      getToolPath('em++'),
      [join(testDirectory, 'programs', name), '-O1', '-fwasm-exceptions', ...flags],
      {
        cwd: tempDirectory,
        timeout: 600_000,
      },
    );
  // Emscripten builds its libraries on first use, and libc++ alone would take a minute.
  const libraries = ['c', 'c++abi', 'unwind', 'malloc', 'noexit', 'compiler_rt'];
  await compile('side.cpp', '-sSIDE_MODULE', '-o', 'side.wasm');
  await compile(
    ...['main.cpp', '-sJSPI', '-sMAIN_MODULE=2', '-sAUTOLOAD_DYLIBS=0', 'side.wasm'],
    ...['-nodefaultlibs', ...libraries.map((name) => `-l${name}`), '-o', 'main.mjs'],
  );
  for (const name of ['main.wasm', 'side.wasm']) {
    saveFile(name, transform(readFileSync(join(tempDirectory, name))));
  }
}

export function checkPrograms({ sqlite, cpp }) {
  assert.deepEqual(sqlite.rows, [[2000, 2001000, 100000]]);
  assert.ok(sqlite.reads > 10 && sqlite.writes > 10, JSON.stringify(sqlite));
  assert.deepEqual(cpp, {
    lines: ['side: 20', 'in catch: 42', 'caught: 21', 'from side: 102'],
    waits: 7,
  });
}
