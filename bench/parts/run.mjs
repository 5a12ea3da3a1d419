// Run time of warmed-up programs: when nothing suspends, and when they do suspend.
import { getBuilds, getMainBuilds, omitBuilds } from '../lib/builds.mjs';
import { listSubjects, timeWorkload } from '../lib/compare.mjs';
import { getOverhead, getOverheadRatio, formatOverheads } from '../lib/overhead.mjs';
import {
  getBinaryenValue,
  groupRows,
  getMaximum,
  filterComparable,
  getValue,
} from '../lib/statistics.mjs';

/** @import { Program, WorkloadName } from '../../corpus/programs.mjs' */
/** @import { Engine } from '../../tests/support/tools.mjs' */
/** @import { Builds } from '../lib/builds.mjs' */
/** @import { Part, Row, Settings, Target } from '../lib/types.mjs' */

/**
 * @param {string} title
 * @param {WorkloadName} workload
 * @param {(settings: Settings, program: Program, engine: Engine) => Builds | undefined} choose
 * @param {(engine: string, rows: Row[]) => Target[]} targets
 * @returns {Part}
 */
function createTimedPart(title, workload, choose, targets) {
  return {
    title,
    async measure(settings) {
      const rows = [];
      for (const { engine, program } of listSubjects(settings, workload)) {
        const builds = { ...choose(settings, program, engine) };
        if (!builds.original) continue;
        if (workload !== 'compute' && builds.balanced && 'wasm' in builds.balanced) {
          builds.package = { ...builds.balanced, driver: 'package' };
        }
        if (workload !== 'compute' && engine === 'node26') {
          builds.native = { wasm: program.wasm, driver: 'native' };
        }
        const cells = await timeWorkload(settings, { engine, program, workload, builds }, 'warm');
        rows.push({ subject: program.name, group: engine, cells });
      }
      return rows;
    },
    report: (rows) => ({
      text: groupRows(rows)
        .map(([engine, members]) => formatOverheads(engine, members))
        .join('\n\n'),
      targets: groupRows(rows).flatMap(([engine, members]) => targets(engine, members)),
    }),
  };
}

/** @type {(subject: string, atMost: number) => (engine: string, rows: Row[]) => Target[]} */
const createSuspendingTargets = (subject, atMost) => (engine, rows) =>
  Object.entries({ balanced: subject, package: `${subject}, no polyfill` }).map(
    ([build, name]) => ({
      measure: `overhead / Binaryen's, ${name}, ${engine}`,
      value: getOverheadRatio(rows, build),
      atMost,
    }),
  );

/** @type {(settings: Settings, program: Program) => Builds} */
const getDefaultBuilds = (settings, { wasm }) => getMainBuilds(settings, wasm);

export const run = createTimedPart(
  'Run time when nothing suspends',
  'compute',
  // jsc takes minutes to optimise Binaryen's outputs, so it gets only one version of them.
  (settings, { wasm }, engine) =>
    omitBuilds(
      getBuilds(settings, wasm),
      'multiMemory',
      ...(engine === 'jsc' ? ['binaryen132'] : []),
    ),
  (engine, rows) => [
    { measure: `overhead / Binaryen's, ${engine}`, value: getOverheadRatio(rows), atMost: 0.12 },
    {
      measure: `run time / Binaryen's, worst program, ${engine}`,
      value: getMaximum(
        filterComparable(rows).map((row) => getValue(row, 'balanced') / getBinaryenValue(row)),
      ),
      atMost: 1,
    },
    {
      measure: `run time with \`--optimize speed\` / the default's, worst program, ${engine}`,
      value: getMaximum(rows.map((row) => getValue(row, 'speed') / getValue(row, 'balanced'))),
      atMost: 1,
    },
    ...rows
      .filter((row) => row.subject === 'pyodide')
      .map((row) => ({
        measure: `overhead of Pyodide in %, ${engine}`,
        value: 100 * getOverhead(row, 'balanced'),
        atMost: 18,
      })),
  ],
);

export const few = createTimedPart(
  'Run time when nothing suspends, with few imports chosen',
  'compute',
  (settings, { wasm, fewImports }, engine) => {
    if (!fewImports || engine === 'jsc') return undefined;
    const builds = getMainBuilds(settings, wasm, fewImports);
    return builds.binaryen121 && 'refusal' in builds.binaryen121 ? undefined : builds;
  },
  (engine, rows) => [
    {
      measure: `overhead / Binaryen's, few imports, ${engine}`,
      value: getOverheadRatio(rows),
      atMost: 0.2,
    },
  ],
);

export const early = createTimedPart(
  'Run time after one early suspension',
  'early',
  getDefaultBuilds,
  createSuspendingTargets('one early suspension', 0.5),
);

export const io = createTimedPart(
  'Run time when every read and write suspends',
  'io',
  // The others' I/O workloads spend most of their time in glue, or hardly suspend.
  (settings, program) =>
    program.name === 'sqlite' ? getDefaultBuilds(settings, program) : undefined,
  createSuspendingTargets('SQLite suspending on all I/O', 0.35),
);
