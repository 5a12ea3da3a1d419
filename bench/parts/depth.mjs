// How deep a warmed-up interpreter recurses before the native stack runs out.
import { execute } from '../../corpus/execute.mjs';
import { getBuilds, omitBuilds } from '../lib/builds.mjs';
import { compareBuilds, listSubjects } from '../lib/compare.mjs';
import { formatFigure, formatRows } from '../lib/format.mjs';
import { getBinaryenValue, groupRows, getMinimum, getValue } from '../lib/statistics.mjs';

/** @import { Part, Row } from '../lib/types.mjs' */

// About what Node has. With jsc's default, QuickJS's own limit would come first.
const JSC_STACK = '--maxPerThreadStackUsage=1048576';

/** @type {(row: Row) => number} */
const getDepthRatio = (row) => getValue(row, 'balanced') / getValue(row, 'original');

/** @type {Part} */
export const depth = {
  title: 'Recursion depth',

  async measure(settings) {
    const rows = [];
    const all = [
      ...listSubjects(settings, 'depth'),
      ...listSubjects(settings, 'depthAfterSuspension'),
    ];
    for (const { engine, program, workload } of all) {
      const subject = `${program.name}, ${workload === 'depth' ? 'before' : 'after'} a suspension`;
      console.error(`  ${subject} on ${engine}`);
      const flags = engine === 'jsc' ? [JSC_STACK] : [];
      // The target is a share of the original's depth, so spare jsc its minute on Binaryen's build.
      const omitted = engine === 'jsc' ? ['binaryen121'] : [];
      const builds = omitBuilds(
        getBuilds(settings, program.wasm),
        'multiMemory',
        'binaryen132',
        ...omitted,
      );
      const cells = await compareBuilds(builds, 1, async ({ wasm, driver }) => {
        const request = { workload, wasm, driver };
        return Number((await execute(engine, program, request, flags)).checksum);
      });
      rows.push({ subject, group: engine, cells });
    }
    return rows;
  },

  report(rows) {
    const count = (/** @type {number} */ frames) => formatFigure(frames).replace(/\.0+$/, '');
    const labelled = rows.map((row) => ({ ...row, subject: `${row.subject}, ${row.group}` }));
    return {
      text: formatRows('calls', labelled, [
        ['original', (row) => count(getValue(row, 'original'))],
        ['Binaryen', (row) => count(getBinaryenValue(row))],
        ['ours', (row) => count(getValue(row, 'balanced'))],
        ['ours, speed', (row) => count(getValue(row, 'speed'))],
      ]),
      targets: groupRows(rows).map(([engine, members]) => ({
        measure: `recursion depth / the original's, worst, ${engine}`,
        value: getMinimum(members.map(getDepthRatio)),
        atLeast: 0.7,
      })),
    };
  },
};
