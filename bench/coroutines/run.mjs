// Compares `--abi asyncify` with `wasm-opt --asyncify -O2`: the cost of a coroutine switch, and the
// bytes and run time added to real programs. Prints tables to stderr and JSON to stdout.
// It takes --variants, and the --programs, --engines, --builds, --rounds and --no-setup of
// `bench/run.mjs`.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { WARM_FLAGS, startSession } from '../../corpus/execute.mjs';
import { getCliPath, root, getToolPath } from '../../tests/support/tools.mjs';
import { getBuilds, tempDirectory, omitBuilds } from '../lib/builds.mjs';
import { compareBuilds, compareWarm, listSubjects, timeWorkload } from '../lib/compare.mjs';
import { describeEnvironment } from '../lib/environment.mjs';
import { formatFigure, formatRows } from '../lib/format.mjs';
import { parseOptions } from '../lib/options.mjs';
import { getOverhead, getOverheadRatio, formatOverheads } from '../lib/overhead.mjs';
import { getBinaryenValue, groupRows, getGeometricMean, getValue } from '../lib/statistics.mjs';
import { workloads } from './workloads.mjs';

/** @import { Builds } from '../lib/builds.mjs' */
/** @import { Row } from '../lib/types.mjs' */

const directory = join(root, 'bench/coroutines');

/**
 * The compiler's arguments for each distance between a workload and the intrinsics.
 * @type {Record<string, string[]>}
 */
const VARIANTS = { near: [], deep: ['-DDEEP_YIELD'], large: [join(directory, 'c/padding.c')] };
const VARIANTS_FLAG = '--variants=';

const args = ['--programs=sqlite,quickjs,lua', ...process.argv.slice(2)];
const variantsArgument = args.findLast((arg) => arg.startsWith(VARIANTS_FLAG));
const variants = variantsArgument?.slice(VARIANTS_FLAG.length).split(',') ?? Object.keys(VARIANTS);
const { setUp, settings } = parseOptions(args.filter((arg) => !arg.startsWith(VARIANTS_FLAG)));

/**
 * The original, Binaryen's builds, and ours under its ABI.
 * @param {string} input
 * @returns {Builds}
 */
function createAsyncifyBuilds(input) {
  const binaryenBuilds = settings.builds.filter((name) => name.startsWith('binaryen'));
  const builds = { ...getBuilds({ ...settings, builds: binaryenBuilds }, input) };
  for (const goal of settings.builds.filter((name) => !binaryenBuilds.includes(name))) {
    const wasm = join(tempDirectory, `${goal}-${basename(input)}`);
    execFileSync(getCliPath(), [
      input,
      '-o',
      wasm,
      '--abi',
      'asyncify',
      '--optimize',
      goal,
      '--quiet',
    ]);
    builds[goal] = { wasm, driver: 'asyncify' };
  }
  return builds;
}

/**
 * @param {string} name
 * @param {string} variant
 * @returns {string} The path of the module.
 */
function compileWorkload(name, variant) {
  const compilerArguments = VARIANTS[variant];
  if (!compilerArguments) throw new Error(`--variants has no \`${variant}\``);
  const wasm = join(tempDirectory, `${name}-${variant}.wasm`);
  const source = join(directory, `c/${name}.c`);
  execFileSync(join(directory, 'compile'), [source, wasm, ...compilerArguments]);
  // Or Binaryen's -O2 would hide what it adds behind what it saves. Inlining before the transform
  // would move the intrinsics into their callers.
  execFileSync(getToolPath('wasm-opt-121'), [
    wasm,
    '-o',
    wasm,
    '-O2',
    '--skip-pass=inlining-optimizing',
  ]);
  return wasm;
}

/**
 * @param {string} variant
 * @returns {Promise<Row[]>} In nanoseconds for each yield and its resumption.
 */
async function measureSwitches(variant) {
  const rows = [];
  for (const workload of workloads) {
    const builds = omitBuilds(
      createAsyncifyBuilds(compileWorkload(workload.name, variant)),
      'original',
    );
    for (const engine of settings.engines) {
      console.error(`  ${workload.name} (${variant}) on ${engine}`);
      const cells = await compareWarm(builds, settings, ({ wasm }) => {
        const request = { ...workload, wasm, stableRunCount: settings.stableRunCount };
        const script = join(directory, 'switches.mjs');
        return startSession(engine, script, request, WARM_FLAGS[engine]);
      });
      rows.push({ subject: workload.name, group: `${engine}, ${variant}`, cells });
    }
  }
  return rows;
}

/** @returns {Promise<Row[]>} In bytes. */
async function measureSizes() {
  const groups = {
    programs: settings.programs,
    workloads: workloads.map(({ name }) => ({ name, wasm: compileWorkload(name, 'near') })),
  };
  const rows = [];
  for (const [group, modules] of Object.entries(groups)) {
    for (const { name, wasm } of modules) {
      const cells = await compareBuilds(
        createAsyncifyBuilds(wasm),
        1,
        (build) => statSync(build.wasm).size,
      );
      rows.push({ subject: name, group, cells });
    }
  }
  return rows;
}

/** @returns {Promise<Row[]>} In milliseconds, when nothing suspends. */
async function measureRunTimes() {
  const rows = [];
  for (const subject of listSubjects(settings, 'compute')) {
    const builds = createAsyncifyBuilds(subject.program.wasm);
    const cells = await timeWorkload(settings, { ...subject, builds }, 'warm');
    rows.push({ subject: subject.program.name, group: subject.engine, cells });
  }
  return rows;
}

/**
 * Prints a table for each group of rows, and gives each group's ratio of ours to Binaryen's.
 * @param {Row[]} rows
 * @param {(group: string, rows: Row[]) => string} table
 * @param {(rows: Row[]) => number} ratio
 * @returns {{ ratios: Record<string, number>, rows: Row[] }}
 */
function summarizeRows(rows, table, ratio) {
  /** @type {Record<string, number>} */
  const ratios = {};
  for (const [group, members] of groupRows(rows)) {
    ratios[group] = ratio(members);
    console.error(`\n${table(group, members)}\nours / Binaryen's: ${formatFigure(ratios[group])}`);
  }
  if (rows.some(({ cells }) => Object.values(cells).some((cell) => 'failure' in cell))) {
    console.error('error: a measurement failed; the JSON says why');
    process.exitCode = 1;
  }
  return { ratios, rows };
}

/** @type {(unit: string) => (group: string, rows: Row[]) => string} */
const createTableFormatter = (unit) => (group, rows) =>
  formatRows(`${group}, ${unit}`, rows, [
    ['original', (row) => formatFigure(getValue(row, 'original'))],
    ['Binaryen', (row) => formatFigure(getBinaryenValue(row))],
    ['ours', (row) => formatFigure(getValue(row, 'balanced'))],
    ['ours, speed', (row) => formatFigure(getValue(row, 'speed'))],
  ]);

if (setUp) execFileSync(join(root, 'scripts/setup'), { stdio: ['ignore', 2, 2] });
await import('../../corpus/fetch.mjs');
const switchRows = [];
for (const variant of variants) switchRows.push(...(await measureSwitches(variant)));
const results = {
  environment: await describeEnvironment(settings),
  switchNanoseconds: summarizeRows(switchRows, createTableFormatter('ns a switch'), (rows) =>
    getGeometricMean(rows.map((row) => getValue(row, 'balanced') / getBinaryenValue(row))),
  ),
  bytes: summarizeRows(await measureSizes(), createTableFormatter('bytes'), (rows) =>
    getGeometricMean(
      rows.map((row) => getOverhead(row, 'balanced') / getOverhead(row, 'binaryen')),
    ),
  ),
  runMilliseconds: summarizeRows(await measureRunTimes(), formatOverheads, getOverheadRatio),
};
console.log(JSON.stringify(results, null, 1));
