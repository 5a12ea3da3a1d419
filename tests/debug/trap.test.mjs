// A trap in a C program has the same source positions before the transform, after it, and after
// resumptions, by DWARF and by source map.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { instantiate, promising, Suspending } from 'wasm-suspend';
import { getCliPath, getSkipReason, runProgram, getToolPath } from '../support/tools.mjs';
import { build, source } from './build.mjs';

const skip = getSkipReason('emcc', 'llvm-dwarfdump', 'llvm-symbolizer', 'wasm-opt-121');
const WAITS = 3;
const CODE_SECTION = 10;

const lines = readFileSync(source, 'utf8').split('\n');
const findPosition = (name) =>
  `trap.c:${lines.findIndex((line) => line.endsWith(`// in ${name}`)) + 1}`;
const stripColumn = (position) => position.replace(/:\d+$/, '');

/** The wasm frames of the trap that `call` ends in, innermost first. */
async function getTrapFrames(call) {
  const error = await Promise.resolve()
    .then(call)
    .then(assert.fail, (error) => error);
  assert.match(error.message, /divide by zero/);
  const frames = error.stack.matchAll(/at (\S+) \(wasm:.*:(0x[0-9a-f]+)\)/g);
  return [...frames].map(([, name, offset]) => ({ name, offset: Number(offset) }));
}

/** Where the code section's contents start, which is what DWARF counts from. */
function findCodeStart(wasm) {
  for (let at = 8; ;) {
    const id = wasm[at++];
    let size = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      size |= (wasm[at] & 0x7f) << shift;
      more = wasm[at++] > 0x7f;
    }
    if (id === CODE_SECTION) return at;
    at += size;
  }
}

/** `function file:line:column` for each frame that has a position, and for each inlined call. */
async function resolveWithDwarf(path, frames) {
  const start = findCodeStart(readFileSync(path));
  const addresses = frames.map(({ offset }) => String(offset - start));
  const flags = ['--output-style=JSON', '--functions=short', `--obj=${path}`];
  return JSON.parse(await runProgram(getToolPath('llvm-symbolizer'), [...flags, ...addresses]))
    .flatMap((result) => result.Symbol)
    .filter(({ Line }) => Line > 0)
    .map((at) => `${at.FunctionName} ${basename(at.FileName)}:${at.Line}:${at.Column}`);
}

/** `file:line:column` for each frame that has a position. */
function resolveWithSourceMap(path, frames) {
  const json = JSON.parse(readFileSync(`${path}.map`, 'utf8'));
  // Node misreads a last segment that has no position, unless a separator follows.
  const map = new SourceMap({ ...json, mappings: `${json.mappings};` });
  return frames
    .map(({ offset }) => map.findEntry(0, offset))
    .filter(({ originalSource }) => originalSource)
    .map((at) => `${basename(at.originalSource)}:${at.originalLine + 1}:${at.originalColumn + 1}`);
}

/** The frames of the trap in a transformed module, in which every `wait` suspends. */
async function getTransformedFrames(path, waits) {
  let suspensions = 0;
  const wait = new Suspending(async (value) => {
    await new Promise(setImmediate);
    suspensions++;
    return value;
  });
  const { instance } = await instantiate(readFileSync(path), { env: { wait } });
  const frames = await getTrapFrames(() => promising(instance.exports.run)(waits));
  assert.equal(suspensions, waits && waits + 1);
  return frames;
}

/** Binaryen writes DWARF and source maps in its own way. */
async function optimize(cwd) {
  const common = ['app.wasm', '-O1', '-g'];
  const wasmOpt = (...args) =>
    runProgram(getToolPath('wasm-opt-121'), [...common, ...args], { cwd });
  // Two runs with the same code, since one that is given a source map damages the DWARF.
  await wasmOpt('-o', 'damaged.wasm', '-ism', 'app.wasm.map', '-osm', 'app.wasm.map');
  await wasmOpt('-o', 'app.wasm');
}

for (const [name, flags, postprocess] of [
  ['unoptimised', ['-g', '-O0']],
  ['DWARF 5', ['-gdwarf-5', '-O1']],
  ['after wasm-opt', ['-g', '-O1'], optimize],
]) {
  test(`a trap keeps its source positions: ${name}`, { skip }, async (t) => {
    const cwd = await build(t, flags);
    await postprocess?.(cwd);
    const input = join(cwd, 'app.wasm');
    const imports = { env: { wait: (value) => value } };
    const { instance } = await WebAssembly.instantiate(readFileSync(input), imports);
    const before = await getTrapFrames(() => instance.exports.run(WAITS));
    const dwarf = await resolveWithDwarf(input, before);
    const mapped = resolveWithSourceMap(input, before);
    assert.deepEqual(
      dwarf.map(stripColumn),
      ['divide', 'accumulate', 'run'].map((name) => `${name} ${findPosition(name)}`),
    );
    assert.deepEqual(mapped.map(stripColumn), ['divide', 'run'].map(findPosition));

    for (const mode of ['balanced', 'speed']) {
      await t.test(`--optimize ${mode}`, async () => {
        const output = join(cwd, `${mode}.wasm`);
        const maps = ['--input-source-map', `${input}.map`, '--output-source-map', `${output}.map`];
        await runProgram(getCliPath(), [input, '-o', output, '--optimize', mode, ...maps]);
        assert.match(
          await runProgram(getToolPath('llvm-dwarfdump'), ['--verify', output]),
          /No errors/,
        );

        const after = await getTransformedFrames(output, 0);
        assert.deepEqual(await resolveWithDwarf(output, after), dwarf);
        assert.deepEqual(resolveWithSourceMap(output, after), mapped);

        // `run` is still saved when `accumulate` traps, so it is not on the engine's stack.
        const resumed = await getTransformedFrames(output, WAITS);
        assert.deepEqual(await resolveWithDwarf(output, resumed), dwarf.slice(0, 2));
        assert.deepEqual(resolveWithSourceMap(output, resumed), mapped.slice(0, 1));
        if (mode === 'speed') assert.match(resumed[0].name, /accumulate\.twin$/);
      });
    }
  });
}
