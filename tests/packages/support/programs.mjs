// Builds real JSPI programs with their own toolchains. Each builder returns the toolchain's output
// and a `run.js` whose default export resolves to `[result, suspensionCount]`.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, runProgram, getToolPath } from '../../support/tools.mjs';
import { scripts } from './manual.mjs';
import { assemble, createEmptyDirectory } from './project.mjs';

const sources = join(root, 'tests/packages/programs');
const timeout = 900_000;

function readFiles(directory) {
  const names = readdirSync(directory);
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(directory, name))]));
}

/** jco inlines a core module of up to 5000 bytes, so `paddingLength` decides whether all are. */
export async function buildJco(paddingLength) {
  const { transpileBytes } = await import('@bytecodealliance/jco-transpile');
  const { componentEmbed, componentNew } =
    await import('@bytecodealliance/jco-transpile/wasm-tools');
  const text = readFileSync(join(sources, 'jco/core.wat'), 'utf8');
  const binary = assemble(text.replace('PADDING', 'x'.repeat(paddingLength)));
  const witSource = readFileSync(join(sources, 'jco/world.wit'), 'utf8');
  const component = await componentNew(await componentEmbed({ binary, witSource }));
  const { files } = await transpileBytes(component, {
    name: 'records',
    asyncMode: 'jspi',
    asyncImports: ['test:records/host#fetch-record'],
    asyncExports: ['sum-records'],
    map: { 'test:records/host': './host.js' },
    base64Cutoff: 5000,
  });
  return {
    ...files,
    'host.js': `export let suspensionCount = 0;
      export async function fetchRecord(key) {
        await new Promise((resolve) => setTimeout(resolve, 1));
        suspensionCount++;
        return key.length;
      }`,
    'run.js': `import { sumRecords } from './records.js';
      import { suspensionCount } from './host.js';
      export default async () => [await sumRecords(), suspensionCount];`,
  };
}

export async function buildWasmBindgen() {
  const target = join(process.env.CARGO_TARGET_DIR ?? join(root, 'target'), 'bindgen');
  const options = { cwd: join(sources, 'bindgen'), env: { CARGO_TARGET_DIR: target }, timeout };
  const triple = 'wasm32-unknown-unknown';
  await runProgram(
    getToolPath('cargo-wasm32'),
    ['build', '--locked', '-p', 'guest', '--target', triple],
    options,
  );
  const paths = [join(target, triple, 'debug/guest.wasm'), createEmptyDirectory()];
  await runProgram(
    getToolPath('cargo-wasm32'),
    ['run', '--locked', '-p', 'generator', ...paths],
    options,
  );
  return {
    ...readFiles(paths[1]),
    'run.js': `import init, { joinRecords } from './guest.js';
      let suspensionCount = 0;
      globalThis.fetchRecord = async (index) => {
        await new Promise((resolve) => setTimeout(resolve, 1));
        suspensionCount++;
        if (index === 2) throw 'missing';
        return 'record ' + index;
      };
      export default async function () {
        // Node's fetch takes no file URL.
        const bytes = globalThis.process?.getBuiltinModule('fs').readFileSync('guest_bg.wasm');
        await init({ module_or_path: bytes });
        return [(await Promise.all([joinRecords(1), joinRecords(7)])).join(';'), suspensionCount];
      }`,
  };
}

export async function buildPthread() {
  const directory = createEmptyDirectory();
  const flags = [
    '-O1',
    '-sJSPI',
    '-pthread',
    '-sPTHREAD_POOL_SIZE=2',
    '-sEXIT_RUNTIME',
    '-sDEFAULT_TO_CXX=0',
  ];
  const output = ['-o', join(directory, 'program.mjs')];
  await runProgram(getToolPath('emcc'), [join(sources, 'pthread/main.c'), ...flags, ...output], {
    timeout,
  });
  return {
    ...readFiles(directory),
    'page.js': scripts['page.js'],
    'thread.js': scripts['thread.js'],
    'run.js': `import createProgram from './program.mjs';
      export default () => new Promise((resolve, reject) => {
        createProgram({ onResult: (...values) => resolve(values) }).catch(reject);
      });`,
  };
}
