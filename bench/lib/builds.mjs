// The builds of a module that the benchmark compares, each made once in a run.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { transform } from '../../corpus/transform.mjs';
import { root } from '../../tests/support/tools.mjs';
import { runAsyncify } from './binaryen.mjs';

/** @import { DriverName } from '../../corpus/harness/drivers.mjs' */
/** @import { Usage } from '../../corpus/usage.mjs' */
/** @import { Absence, Settings } from './types.mjs' */

/** @typedef {'balanced' | 'speed' | 'multiMemory' | 'binaryen121' | 'binaryen132'} BuildName */
/** @typedef {{ wasm: string, driver: DriverName, usage?: Usage }} Build */
/** @typedef {Record<string, Build | Absence>} Builds */

/** @type {BuildName[]} */
export const BUILD_NAMES = ['balanced', 'speed', 'multiMemory', 'binaryen121', 'binaryen132'];

/** @type {[BuildName, import('../../corpus/transform.mjs').Options][]} */
const OUR_BUILDS = [
  ['balanced', {}],
  ['speed', { optimize: 'speed' }],
  ['multiMemory', { multiMemory: true }],
];

mkdirSync(join(root, 'target/bench'), { recursive: true });
/** A directory that lasts as long as the run. */
export const tempDirectory = mkdtempSync(join(root, 'target/bench/run-'));
process.on('exit', () => rmSync(tempDirectory, { recursive: true }));

/** @type {Map<string, Builds>} */
const buildCache = new Map();

/**
 * The original, as `original`, and the builds that the settings ask for.
 * @param {Settings} settings
 * @param {string} input
 * @param {string[]} [imports] Those that may suspend; by default all.
 * @returns {Builds}
 */
export function getBuilds(settings, input, imports) {
  const key = `${input} ${imports}`;
  const known = buildCache.get(key);
  if (known) return known;

  /** @type {Builds} */
  const builds = { original: { wasm: input, driver: 'none' } };
  buildCache.set(key, builds);
  for (const [name, options] of OUR_BUILDS) {
    if (!settings.builds.includes(name)) continue;
    const wasm = join(tempDirectory, `${buildCache.size}-${name}.wasm`);
    try {
      transform(input, wasm, { imports, ...options });
      builds[name] = { wasm, driver: 'shim' };
    } catch (error) {
      builds[name] = describeFailure(error);
    }
  }
  for (const version of /** @type {const} */ (['121', '132'])) {
    if (!settings.builds.includes(`binaryen${version}`)) continue;
    const result = runAsyncify(version, input, { imports, redo: settings.redoBinaryen });
    builds[`binaryen${version}`] = 'refusal' in result ? result : { ...result, driver: 'asyncify' };
    // 132 is a slow wasm build, so it is not tried on what 121 refuses.
    if ('refusal' in result) break;
  }
  return builds;
}

/**
 * @param {Builds} builds
 * @param {...string} names
 * @returns {Builds}
 */
export function omitBuilds(builds, ...names) {
  return Object.fromEntries(Object.entries(builds).filter(([build]) => !names.includes(build)));
}

/**
 * The original, our default and Binaryen 121, for the parts that would otherwise take too long.
 * @param {Settings} settings
 * @param {string} input
 * @param {string[]} [imports]
 * @returns {Builds}
 */
export function getMainBuilds(settings, input, imports) {
  return omitBuilds(getBuilds(settings, input, imports), 'speed', 'multiMemory', 'binaryen132');
}

/**
 * @param {unknown} error
 * @returns {Absence}
 */
export function describeFailure(error) {
  const message = error instanceof Error ? error.message : String(error);
  // Results are published, so they name no directory of this machine.
  return { failure: message.replaceAll(root, '').replaceAll(homedir(), '~') };
}
