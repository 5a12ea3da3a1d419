// Real compilers' output under overlapping calls, with native JSPI as the oracle. What is right
// natively stays right, and what is not is right or fails with an error that names the C stack.
import assert from 'node:assert/strict';
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  getCliPath,
  getSkipReason,
  root,
  runProgram,
  runScript,
  getToolPath,
} from '../support/tools.mjs';

const getSource = (name) => join(import.meta.dirname, 'overlap', name);
const isRight = (outcome) => outcome === 'right';

/**
 * `isSlow` guests run only with SOAK=1, since their toolchain first compiles its libraries.
 * `corrupting` names a schedule that corrupts the stack natively, though its results do not show it.
 */
function testGuest(
  title,
  tools,
  build,
  { loader = 'plain', engine = 'node20', isSlow, corrupting, allocator } = {},
) {
  if (isSlow && !process.env.SOAK) return;
  test(title, { skip: getSkipReason(engine, 'node26', ...tools) }, async (t) => {
    const cwd = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
    t.after(() => rmSync(cwd, { recursive: true }));
    await build((program, args) => runProgram(program, args, { cwd, timeout: 600_000 }), cwd);
    await runProgram(getCliPath(), ['guest.wasm', '-o', 'out.wasm', '--report', 'report.json'], {
      cwd,
    });
    const { cStack } = JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8'));
    t.diagnostic(JSON.stringify(cStack));
    if (allocator) assert.equal(cStack.allocator, allocator);
    const getOutcomes = async (engine, entryPoint) =>
      JSON.parse(
        await runScript(engine, getSource('run.mjs'), { args: [entryPoint, loader], cwd }),
      );

    const native = await getOutcomes('node26', 'native');
    assert.ok(native.sequential.every(isRight), JSON.stringify(native));
    // The schedules must be able to corrupt the guests that were written for them.
    if (['plain', 'emscripten'].includes(loader))
      assert.ok(!Object.values(native).flat().every(isRight));
    const violations = [];
    for (const entryPoint of ['package', 'polyfill']) {
      const actual = await getOutcomes(engine, entryPoint);
      // On the globals, a stack that the host can switch is the host's.
      const mirrorsNative = entryPoint === 'polyfill' && cStack.hostCanSet;
      for (const [name, expected] of Object.entries(native)) {
        const mayFail = (name === corrupting || !expected.every(isRight)) && !cStack.size;
        const isAllowed = (outcome, index) =>
          isRight(outcome) ||
          (mirrorsNative ? !isRight(expected[index]) : mayFail && /C stack/.test(outcome));
        if (!actual[name].every(isAllowed))
          violations.push([entryPoint, name, actual[name], expected]);
      }
    }
    assert.deepEqual(violations, []);
  });
}

function testEmscripten(flags, options) {
  const common = '-sJSPI -sENVIRONMENT=node -nodefaultlibs -lcompiler_rt -o guest.mjs';
  const isMainLoop = options?.loader === 'main-loop';
  const source = getSource(isMainLoop ? 'main-loop.c' : 'guest.c');
  const exports = isMainLoop ? '' : ' --no-entry -sJSPI_EXPORTS=keep,deepen';
  const build = (execute) =>
    execute(getToolPath('emcc'), [source, ...`${flags} ${common}${exports}`.split(' ')]);
  testGuest(`Emscripten ${flags}`, ['emcc'], build, { loader: 'emscripten', ...options });
}

const LIBC = '-lc -lmalloc -lnoexit';
testEmscripten(`-O0 ${LIBC} -sEXPORTED_FUNCTIONS=_malloc`);
testEmscripten(`-O1 ${LIBC} -sASSERTIONS=2 -sEXPORTED_FUNCTIONS=_malloc`);
testEmscripten(`-O0 ${LIBC}`, { loader: 'main-loop' });
testEmscripten(`-O2 ${LIBC}`);
testEmscripten('-O2 -sMEMORY64', { engine: 'node24', isSlow: true });

// Emscripten refuses -sEVAL_CTORS together with -sJSPI, so this one runs without its glue.
testGuest('Emscripten -sEVAL_CTORS', ['emcc'], (execute) => {
  const flags = `-O2 -sEVAL_CTORS -DWITHOUT_GLUE --no-entry -sERROR_ON_UNDEFINED_SYMBOLS=0
    -sEXPORTED_FUNCTIONS=_malloc -nodefaultlibs ${LIBC} -lcompiler_rt -o guest.mjs`;
  return execute(getToolPath('emcc'), [getSource('guest.c'), ...flags.split(/\s+/)]);
});

for (const flags of ['-Copt-level=0', '-Copt-level=3 -Cstrip=symbols']) {
  const common = '--edition=2024 --crate-type=cdylib --target=wasm32-unknown-unknown -o guest.wasm';
  testGuest(
    `Rust ${flags}`,
    ['rustc-wasm32'],
    (execute) =>
      execute(getToolPath('rustc-wasm32'), [
        getSource('guest.rs'),
        ...`${flags} ${common}`.split(' '),
      ]),
    { allocator: 'memory.grow' },
  );
}

for (const mode of ['Debug', 'ReleaseSmall']) {
  const flags = `-O ${mode} -target wasm32-freestanding -fno-entry -rdynamic`.split(' ');
  const build = (execute) =>
    execute(getToolPath('zig'), ['build-exe', getSource('guest.zig'), ...flags]);
  testGuest(`Zig ${mode}`, ['zig'], build, { isSlow: mode === 'Debug' });
}

for (const flag of ['--debug', '-O']) {
  const build = (execute, directory) => {
    copyFileSync(getSource('guest.assemblyscript'), join(directory, 'guest.ts'));
    return execute(getToolPath('asc'), ['guest.ts', flag, '-o', 'guest.wasm']);
  };
  // A frame is addressed through the stack pointer, so a resumed call overwrites the newest one's roots.
  testGuest(`AssemblyScript ${flag}`, ['asc'], build, { corrupting: 'first in, first out' });
}

async function copyBrotli(execute, directory) {
  await execute(join(root, 'scripts/install-packages'), [join(root, 'corpus')]);
  const module = join(root, 'corpus/node_modules/brotli-wasm/pkg.web/brotli_wasm_bg.wasm');
  copyFileSync(module, join(directory, 'guest.wasm'));
}

testGuest('wasm-bindgen', [], copyBrotli, { loader: 'bindgen' });
