// What one suspension and its resumption cost, beneath frames that stay and beneath fresh ones.
import { omitBuilds } from '../lib/builds.mjs';
import { formatFigure, formatRows } from '../lib/format.mjs';
import { originalProbe, getProbeBuilds, runProbe } from '../lib/probe.mjs';
import { getBinaryenValue, groupRows, getMaximum, getValue } from '../lib/statistics.mjs';

/** @import { Part, Row } from '../lib/types.mjs' */

export const CASES = /** @type {const} */ ([
  { kind: 'repeated', depth: 1 },
  { kind: 'repeated', depth: 10 },
  { kind: 'repeated', depth: 100 },
  { kind: 'repeated', depth: 1000 },
  { kind: 'fresh', depth: 10 },
  { kind: 'fresh', depth: 100 },
  { kind: 'fresh', depth: 1000 },
]);

/** @type {(task: (typeof CASES)[number]) => string} */
export const describeCase = ({ kind, depth }) =>
  kind === 'fresh' ? `${depth} fresh frames` : `looping at depth ${depth}`;

/** @type {(rows: Row[], subject: RegExp, peer: (row: Row) => number, build?: string) => number} */
export const getWorstRatio = (rows, subject, peer, build = 'balanced') =>
  getMaximum(
    rows.filter((row) => subject.test(row.subject)).map((row) => getValue(row, build) / peer(row)),
  );

/** @type {Part} */
export const suspend = {
  title: 'One suspension and resumption',

  async measure(settings) {
    const built = omitBuilds(await getProbeBuilds(settings, ['host.wait']), 'original', 'speed');
    if (built.binaryen121) built['binaryen121, asyncify-wasm'] = built.binaryen121;
    const rows = [];
    for (const engine of settings.engines) {
      const builds = omitBuilds(built, ...(engine === 'node20' ? ['multiMemory'] : []));
      if (engine === 'node26') builds.native = { wasm: originalProbe, driver: 'native' };
      for (const task of CASES) {
        const cells = await runProbe(settings, engine, builds, task);
        rows.push({ subject: describeCase(task), group: engine, cells });
      }
    }
    return rows;
  },

  report(rows) {
    const tables = groupRows(rows).map(([engine, members]) =>
      formatRows(engine, members, [
        ['native JSPI', (row) => formatFigure(getValue(row, 'native'), ' ns')],
        [
          'asyncify-wasm',
          (row) => formatFigure(getValue(row, 'binaryen121, asyncify-wasm'), ' ns'),
        ],
        ['Binaryen at best', (row) => formatFigure(getBinaryenValue(row), ' ns')],
        ['ours', (row) => formatFigure(getValue(row, 'balanced'), ' ns')],
        ['ours, multi-memory', (row) => formatFigure(getValue(row, 'multiMemory'), ' ns')],
      ]),
    );
    const targets = groupRows(rows).flatMap(([engine, members]) => [
      {
        measure: `repeated suspension / native JSPI's, worst depth, ${engine}`,
        value: getWorstRatio(members, /^looping/, (row) => getValue(row, 'native')),
        atMost: 1.25,
      },
      {
        measure: `repeated suspension at depth 100 / Binaryen's, ${engine}`,
        value: getWorstRatio(members, /depth 100$/, getBinaryenValue),
        atMost: 0.5,
      },
      {
        measure: `suspension with fresh frames / Binaryen's, worst, ${engine}`,
        value: getWorstRatio(members, /fresh/, getBinaryenValue),
        atMost: 1,
      },
      {
        measure: `the same with \`--multi-memory\`, ${engine}`,
        value: getWorstRatio(members, /fresh/, getBinaryenValue, 'multiMemory'),
        atMost: 0.65,
      },
    ]);
    return { text: tables.join('\n\n'), targets };
  },
};
