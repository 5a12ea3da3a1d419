// Compares starts under `wasm-suspend/auto` with a start of the same module transformed ahead, on
// Node 24, and prints JSON. Usage: run.mjs [--programs=NAME,...] [--rounds=COUNT]
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { getEntryWasm } from '../../dist/bundler/auto/cache/entry.js';
import { root, runScript } from '../../tests/support/tools.mjs';
import { programs } from './programs.mjs';

/** @typedef {Record<string, number>} Sample */

const { values } = parseArgs({
  options: {
    programs: { type: 'string', default: Object.keys(programs).join() },
    rounds: { type: 'string', default: '7' },
  },
});
const names = values.programs.split(',');
const roundCount = Number(values.rounds);
if (!(roundCount >= 1) || !names.every((name) => Object.hasOwn(programs, name))) {
  throw new Error(`--rounds must be at least 1, and --programs among ${Object.keys(programs)}`);
}

const scratchDirectory = fs.mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
process.on('exit', () => fs.rmSync(scratchDirectory, { recursive: true }));
const createDirectory = () => fs.mkdtempSync(join(scratchDirectory, 'run-'));

/**
 * @param {string} name
 * @param {string} wasm
 * @param {string} [cacheDirectory] Selects `auto`, where its absence selects the polyfill.
 * @returns {Promise<Sample>}
 */
async function measureStart(name, wasm, cacheDirectory) {
  const printed = await runScript('node24', join(import.meta.dirname, 'start.mjs'), {
    flags: [`--import=wasm-suspend/${cacheDirectory ? 'auto' : 'polyfill'}`],
    args: [name, wasm],
    cwd: root,
    env: { WASM_SUSPEND_CACHE_DIR: cacheDirectory },
  });
  return JSON.parse(printed);
}

/**
 * Links the files of a program's directory, with the largest entry of the cache as its module.
 * @param {string} wasm
 * @param {string} cacheDirectory
 * @returns {string} The path of the transformed module.
 */
function createAheadCopy(wasm, cacheDirectory) {
  const directory = createDirectory();
  for (const name of fs.readdirSync(dirname(wasm))) {
    if (name !== basename(wasm)) fs.symlinkSync(join(dirname(wasm), name), join(directory, name));
  }
  const entries = fs
    .readdirSync(cacheDirectory)
    .map((name) => fs.readFileSync(join(cacheDirectory, name)));
  const [largest] = entries.sort((left, right) => right.length - left.length);
  const path = join(directory, basename(wasm));
  fs.writeFileSync(path, getEntryWasm(largest));
  return path;
}

/**
 * @param {Sample[]} samples
 * @returns {Sample} The least value of each quantity, since noise only adds.
 */
function getMinimum(samples) {
  const getLeast = (/** @type {string} */ key) => Math.min(...samples.map((sample) => sample[key]));
  return Object.fromEntries(Object.keys(samples[0]).map((key) => [key, Math.round(getLeast(key))]));
}

/** @param {string} name */
async function measureProgram(name) {
  const { wasm } = programs[name];
  const warmCache = createDirectory();
  const uncachedSamples = [await measureStart(name, wasm, warmCache)];
  const transformed = createAheadCopy(wasm, warmCache);
  const [aheadSamples, cachedSamples] = /** @type {Sample[][]} */ ([[], []]);
  for (let round = 0; round < roundCount; round++) {
    aheadSamples.push(await measureStart(name, transformed));
    cachedSamples.push(await measureStart(name, wasm, warmCache));
    if (round > 0) uncachedSamples.push(await measureStart(name, wasm, createDirectory()));
  }
  const [ahead, cached, uncached] = [aheadSamples, cachedSamples, uncachedSamples].map(getMinimum);
  return {
    inputBytes: fs.statSync(wasm).size,
    ahead,
    cached,
    uncached,
    cachedElapsedRatio: Number((cached.elapsedMs / ahead.elapsedMs).toFixed(2)),
    cachedCpuRatio: Number((cached.cpuMs / ahead.cpuMs).toFixed(2)),
    uncachedExtraLongestBlockMs: uncached.longestBlockMs - ahead.longestBlockMs,
    uncachedExtraMainThreadMs: uncached.mainThreadMs - ahead.mainThreadMs,
  };
}

/** @type {Record<string, unknown>} */
const results = {};
for (const name of names) results[name] = await measureProgram(name);
console.log(JSON.stringify(results, null, 2));
