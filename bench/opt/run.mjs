// Compares whole commands: `wasm-suspend-opt --asyncify LEVEL` with `wasm-opt --asyncify LEVEL`, in
// CPU time, in bytes added to the output of `wasm-opt LEVEL`, and in the run time of the result.
// Prints JSON. Takes --levels, and the --programs, --engines, --rounds and --no-setup of
// `bench/run.mjs`.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { measureUsage } from '../../corpus/usage.mjs';
import { getCliPath, root, getToolPath } from '../../tests/support/tools.mjs';
import { FEATURES } from '../lib/binaryen.mjs';
import { tempDirectory } from '../lib/builds.mjs';
import { timeWorkload } from '../lib/compare.mjs';
import { describeEnvironment } from '../lib/environment.mjs';
import { parseOptions } from '../lib/options.mjs';
import { getValue } from '../lib/statistics.mjs';

/** @import { Program } from '../../corpus/programs.mjs' */
/** @import { Builds } from '../lib/builds.mjs' */

/** @typedef {{ wasm: string, bytes: number, cpuMs: number, wallMs: number }} CommandResult */

const TIMEOUT_SECONDS = 1200;
const LEVELS_FLAG = '--levels=';

const args = [
  '--programs=sqlite,quickjs,lua',
  '--engines=node26',
  '--builds=balanced,binaryen121',
  `${LEVELS_FLAG}-Oz,-O3`,
  ...process.argv.slice(2),
];
const levels = args.findLast((arg) => arg.startsWith(LEVELS_FLAG))?.slice(LEVELS_FLAG.length) ?? '';
const { setUp, settings } = parseOptions(args.filter((arg) => !arg.startsWith(LEVELS_FLAG)));

/**
 * @param {string} executable
 * @param {Program} program
 * @param {string[]} flags
 * @param {string} label Names the output file.
 * @returns {CommandResult}
 */
function measureCommand(executable, program, flags, label) {
  console.error(`  ${label}: ${program.name} ${flags.join(' ')}`);
  const wasm = join(tempDirectory, `${program.name}-${label}.wasm`);
  const command = [executable, program.wasm, ...flags, ...FEATURES, '-o', wasm];
  const { cpuMs, wallMs } = measureUsage(command, TIMEOUT_SECONDS);
  return { wasm, bytes: statSync(wasm).size, cpuMs, wallMs };
}

/**
 * Runs each workload on each engine, and checks its result against the original's.
 * @param {Program} program
 * @param {Builds} builds
 * @returns {Promise<object[]>}
 */
async function measureRunTimes(program, builds) {
  const results = [];
  for (const engine of settings.engines.filter((engine) => program.engines.includes(engine))) {
    for (const workload of program.workloads.filter((name) => ['compute', 'io'].includes(name))) {
      const cells = await timeWorkload(settings, { engine, program, workload, builds }, 'warm');
      const row = { subject: program.name, group: engine, cells };
      const ratio = getValue(row, 'replacement') / getValue(row, 'binaryen');
      if (Number.isNaN(ratio)) throw new Error(`${workload} failed: ${JSON.stringify(cells)}`);
      results.push({ engine, workload, ratio, milliseconds: cells });
    }
  }
  return results;
}

/**
 * @param {Program} program
 * @param {string} level
 * @returns {Promise<object>}
 */
async function compareCommands(program, level) {
  const wasmOpt = getToolPath('wasm-opt-121');
  process.env.WASM_SUSPEND_WASM_OPT = wasmOpt;
  const wasmSuspendOpt = join(dirname(getCliPath()), 'wasm-suspend-opt');
  const baseline = measureCommand(wasmOpt, program, [level], 'baseline');
  const binaryen = measureCommand(wasmOpt, program, ['--asyncify', level], 'binaryen');
  const replacement = measureCommand(wasmSuspendOpt, program, ['--asyncify', level], 'replacement');
  const commands = Object.entries({ baseline, binaryen, replacement });
  return {
    program: program.name,
    level,
    cpuTimeRatio: replacement.cpuMs / binaryen.cpuMs,
    wallTimeRatio: replacement.wallMs / binaryen.wallMs,
    addedBytesRatio: (replacement.bytes - baseline.bytes) / (binaryen.bytes - baseline.bytes),
    commands: commands.map(([name, { bytes, cpuMs, wallMs }]) => ({ name, bytes, cpuMs, wallMs })),
    runTimes: await measureRunTimes(program, {
      original: { wasm: baseline.wasm, driver: 'none' },
      binaryen: { wasm: binaryen.wasm, driver: 'asyncify' },
      replacement: { wasm: replacement.wasm, driver: 'asyncify' },
    }),
  };
}

if (setUp) execFileSync(join(root, 'scripts/setup'), { stdio: ['ignore', 2, 2] });
await import('../../corpus/fetch.mjs');
const environment = await describeEnvironment(settings);
const comparisons = [];
for (const program of settings.programs) {
  for (const level of levels.split(',')) comparisons.push(await compareCommands(program, level));
}
console.log(JSON.stringify({ environment, comparisons }, null, 1));
