// Builds `probe/probe.wat`, and runs cases of the microbenchmarks on its builds.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { WARM_FLAGS, startSession } from '../../corpus/execute.mjs';
import { root, runProgram, getToolPath } from '../../tests/support/tools.mjs';
import { getBuilds, tempDirectory } from './builds.mjs';
import { compareBuilds, compareWarm } from './compare.mjs';

/** @import { Engine } from '../../tests/support/tools.mjs' */
/** @import { Case, Request } from '../probe/main.mjs' */
/** @import { Session } from '../../corpus/execute.mjs' */
/** @import { Build, Builds } from './builds.mjs' */
/** @import { Cell, Settings } from './types.mjs' */

const directory = join(root, 'bench/probe');
export const originalProbe = join(tempDirectory, 'probe.wasm');

/**
 * @param {Settings} settings
 * @param {string[]} [imports]
 * @returns {Promise<Builds>}
 */
export async function getProbeBuilds(settings, imports) {
  // With no passes, wasm-opt only assembles.
  if (!existsSync(originalProbe)) {
    await runProgram(getToolPath('wasm-opt-121'), [
      join(directory, 'probe.wat'),
      '-o',
      originalProbe,
    ]);
  }
  return getBuilds(settings, originalProbe, imports);
}

/**
 * @param {Settings} settings
 * @param {Engine} engine
 * @param {Builds} builds One whose name ends in `asyncify-wasm` runs on that host.
 * @param {Case} task
 * @returns {Promise<Record<string, Cell>>}
 */
export function runProbe(settings, engine, builds, task) {
  console.error(`  ${Object.values(task).join(' ')} on ${engine}`);
  const flags = task.kind === 'pending' ? ['--expose-gc'] : WARM_FLAGS[engine];
  /** @type {(build: Build, name: string) => Promise<Session<number>>} */
  const start = ({ wasm, driver }, name) => {
    /** @type {Request} */
    const request = {
      original: originalProbe,
      wasm,
      driver: name.endsWith('asyncify-wasm') ? 'asyncify-wasm' : driver,
      stableRunCount: settings.stableRunCount,
      task,
    };
    return startSession(engine, join(directory, 'main.mjs'), request, flags);
  };
  if (task.kind === 'pending') {
    return compareBuilds(builds, settings.coldRounds, async (...build) =>
      (await start(...build)).end(),
    );
  }
  // A loop this small depends on where each process happens to put it.
  return compareWarm(builds, { ...settings, rounds: 2 + settings.rounds }, start);
}
