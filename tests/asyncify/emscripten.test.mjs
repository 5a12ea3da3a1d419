// Unmodified Emscripten, switched to wasm-suspend-opt by the commands of docs/binaryen.md.
// EMSCRIPTEN_MATRIX=full runs every case. EMSCRIPTEN_COMPARE=1 builds each with Binaryen's pass too.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { delimiter, dirname, join } from 'node:path';
import { before, describe, test } from 'node:test';
import { getCliPath, getSkipReason, root, runProgram, getToolPath } from '../support/tools.mjs';
import { matrix } from './emscripten-matrix.mjs';
import { createDirectory, createRecordingBinaryen, findManualCommand } from './support.mjs';

const isFullMatrix = process.env.EMSCRIPTEN_MATRIX === 'full';

// Emscripten builds each variant of a library when it is first linked, and libc++ takes minutes.
const COMMON_FLAGS =
  '-nodefaultlibs -lc -lmalloc -lnoexit -lcompiler_rt --post-js count-suspensions.js';

describe('Emscripten', { skip: getSkipReason('emcc', 'wasm-opt-121', 'wat2wasm') }, () => {
  let binaryen, generatedRoot;

  /** Runs a script in a new copy of the sources. */
  async function runShell(script, binaryenRoot) {
    const cwd = createDirectory('app-');
    cpSync(join(root, 'tests/asyncify/emscripten'), cwd, { recursive: true });
    // The directory of emcc itself: the launcher of `scripts/tool` overrides EM_BINARYEN_ROOT.
    const PATH = [
      dirname(getCliPath()),
      dirname(getToolPath('llvm-symbolizer')),
      process.env.PATH,
    ].join(delimiter);
    const env = { PATH, EM_BINARYEN_ROOT: binaryenRoot };
    return {
      cwd,
      stdout: await runProgram('bash', ['-ec', script], { cwd, env, timeout: 1_800_000 }),
    };
  }

  function buildCase({ source, flags, sideModuleFlags }, binaryenRoot) {
    const libraries = flags.includes('EXIT_RUNTIME')
      ? COMMON_FLAGS.replace('-lnoexit', '')
      : COMMON_FLAGS;
    const commands = [`emcc ${source} -sASYNCIFY ${flags} ${libraries} -o app.js`];
    if (sideModuleFlags) {
      commands.push(`emcc side.c -sASYNCIFY -sSIDE_MODULE ${sideModuleFlags} -o side.wasm`);
    }
    return runShell(commands.join('\n'), binaryenRoot);
  }

  async function runApp(cwd) {
    return (await runProgram(process.execPath, ['app.js'], { cwd })).trimEnd().split('\n');
  }

  function assertBinaryenDidNotInstrument() {
    const invocations = binaryen.takeInvocations();
    assert.ok(invocations.length > 0);
    assert.ok(!invocations.flat().includes('--asyncify'));
  }

  /** Returns the module offset of each call of `emscripten_sleep`'s thunk in `jump_later`. */
  async function findSleepCalls(cwd) {
    const objdump = join(dirname(getToolPath('wat2wasm')), 'wasm-objdump');
    const listing = await runProgram(objdump, ['-d', 'app.wasm'], { cwd });
    const body = /<jump_later>:\n(.*?)\n\S/s.exec(listing)[1];
    const calls = [...body.matchAll(/^ (\w+):.*call \d+ <.*emscripten_sleep>/gm)];
    return calls.map(([, offset]) => parseInt(offset, 16));
  }

  /** Returns the line of app.c at which DWARF or the source map puts that call. */
  async function findSleepLine(cwd, { hasDwarf }) {
    const [offset] = await findSleepCalls(cwd);
    if (!hasDwarf) {
      const sourceMap = new SourceMap(JSON.parse(readFileSync(join(cwd, 'app.wasm.map'), 'utf8')));
      return sourceMap.findEntry(0, offset).originalLine + 1;
    }
    const objdump = join(dirname(getToolPath('wat2wasm')), 'wasm-objdump');
    const [, codeStart] = /Code start=(\w+)/.exec(
      await runProgram(objdump, ['-h', 'app.wasm'], { cwd }),
    );
    const args = ['--obj=app.wasm', String(offset - Number(codeStart))];
    return Number(
      /app\.c:(\d+)/.exec(await runProgram(getToolPath('llvm-symbolizer'), args, { cwd }))[1],
    );
  }

  before(() => {
    binaryen = createRecordingBinaryen(join(dirname(getToolPath('emcc')), 'binaryen/bin/wasm-opt'));
    // The one that comes with the pinned Emscripten is too old for -sMEMORY64.
    const finalizePath = join(binaryen.binDirectory, 'wasm-emscripten-finalize');
    rmSync(finalizePath);
    symlinkSync(
      join(dirname(getToolPath('wasm-opt-121')), 'wasm-emscripten-finalize'),
      finalizePath,
    );
  });

  test("the manual's commands create the root and link with it", async () => {
    const script = findManualCommand('EM_BINARYEN_ROOT').replace('emcc ', `emcc ${COMMON_FLAGS} `);
    const { cwd } = await runShell(script, binaryen.binaryenRoot);
    generatedRoot = join(cwd, 'binaryen');
    assertBinaryenDidNotInstrument();
    assert.deepEqual(await runApp(cwd), matrix[0].expected);
  });

  test('a module that was linked with --skip-pass=asyncify is transformed afterwards', async () => {
    const script = `emcc app.c -O1 -sASYNCIFY -sBINARYEN_EXTRA_PASSES=--skip-pass=asyncify ${COMMON_FLAGS} -o app.js
      wasm-suspend app.wasm -o app.wasm --abi asyncify`;
    const { cwd } = await runShell(script, binaryen.binaryenRoot);
    assert.deepEqual(await runApp(cwd), matrix[0].expected);
  });

  for (const testCase of matrix.filter(({ isQuick }) => isQuick || isFullMatrix)) {
    test(`${testCase.source} ${testCase.flags}`, async () => {
      if (!generatedRoot) {
        const script =
          'WASM_SUSPEND_WASM_OPT=$EM_BINARYEN_ROOT/bin/wasm-opt wasm-suspend --create-binaryen-root .';
        generatedRoot = (await runShell(script, binaryen.binaryenRoot)).cwd;
      }
      binaryen.takeInvocations();
      const { cwd, stdout } = await buildCase(testCase, generatedRoot);
      assertBinaryenDidNotInstrument();
      assert.deepEqual(await runApp(cwd), testCase.expected);
      if (testCase.advice) {
        assert.match(stdout, testCase.advice);
        assert.doesNotMatch(stdout, /\] apply can change/);
      }
      if (testCase.hasDwarf || testCase.hasSourceMap) {
        const lines = readFileSync(join(cwd, 'app.c'), 'utf8').split('\n');
        const expectedLine = lines.findIndex((line) => line.includes('void jump_later')) + 2;
        assert.equal(await findSleepLine(cwd, testCase), expectedLine);
      }
      if (process.env.EMSCRIPTEN_COMPARE && !testCase.failsInBinaryen) {
        const reference = await buildCase(testCase, binaryen.binaryenRoot);
        assert.deepEqual(await runApp(reference.cwd), testCase.expected);
      }
    });
  }
});
