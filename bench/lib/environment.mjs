// The hardware and the versions that a run's figures depend on.
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, machine, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { corpusDirectory } from '../../corpus/programs.mjs';
import { getCliPath, root, runProgram, getToolPath } from '../../tests/support/tools.mjs';

/** @import { Settings } from './types.mjs' */

/**
 * @typedef {object} Environment
 * @property {string} date
 * @property {string} hardware
 * @property {number} loadAverage Over the minute before the run.
 * @property {Record<string, string>} versions
 * @property {string[]} packages
 */

/**
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<string>}
 */
async function versionFrom(program, ...args) {
  const printed = await runProgram(program, args, { cwd: root }).catch(() => '');
  return /\d[\w.~+-]*|[0-9a-f]{7,}\S*/.exec(printed)?.[0] ?? 'unknown';
}

/**
 * @param {Settings} settings
 * @returns {Promise<Environment>}
 */
export async function describeEnvironment({ engines, builds, programs }) {
  /** @type {Record<string, string>} */
  const versions = {
    commit: await versionFrom('git', 'describe', '--always', '--dirty', '--exclude=*'),
    rustc: await versionFrom('rustc', '--version'),
  };
  if (builds.includes('balanced'))
    versions['wasm-suspend'] = await versionFrom(getCliPath(), '--version');
  for (const engine of engines) {
    // jsc has no option that prints its version.
    versions[engine] = await (engine === 'jsc'
      ? versionFrom('dpkg-query', '-Wf', '${Version}', 'libjavascriptcoregtk-4.0-bin')
      : versionFrom(getToolPath(engine), '--version'));
  }
  const { dependencies } = JSON.parse(readFileSync(join(corpusDirectory, 'package.json'), 'utf8'));
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return {
    date: new Date().toISOString().slice(0, 10),
    hardware: `${cpus()[0]?.model}, ${availableParallelism()} cores, ${memory}, ${type()} ${machine()}`,
    loadAverage: loadavg()[0] ?? 0,
    versions,
    packages: [
      ...Object.entries(dependencies).map(([name, version]) => `${name}@${version}`),
      ...programs.flatMap(({ wheel }) => wheel?.requirement ?? []),
    ],
  };
}
