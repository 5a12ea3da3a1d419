// Bytes added, plain and compressed, with all imports suspending and with a few.
import { readFileSync } from 'node:fs';
import { getBuilds, omitBuilds } from '../lib/builds.mjs';
import { compareBuilds } from '../lib/compare.mjs';
import { getCompressedSize } from '../lib/compressed.mjs';
import { formatFigure, formatPercent, formatRows } from '../lib/format.mjs';
import { getOverhead } from '../lib/overhead.mjs';
import {
  groupRows,
  getGeometricMean,
  getMaximum,
  filterComparable,
  getValue,
  isC,
} from '../lib/statistics.mjs';

/** @import { Part, Row } from '../lib/types.mjs' */

/** @type {(row: Row) => number} */
const getRatio = (row) => getOverhead(row, 'balanced') / getOverhead(row, 'binaryen');

/**
 * A ratio exists only where both outputs are larger than the input. Ours can be smaller, when the
 * input has padded indices; such a program would swamp the mean, compressed too, so it is left out.
 * @param {Row[]} rows
 * @param {Row[]} plain The sizes with all imports, not compressed.
 * @returns {number[]}
 */
function listRatios(rows, plain) {
  const shrinks = (/** @type {Row} */ { subject }) =>
    plain.some((row) => row.subject === subject && getOverhead(row, 'balanced') <= 0);
  return filterComparable(rows)
    .filter((row) => getOverhead(row, 'binaryen') > 0 && !shrinks(row))
    .map(getRatio);
}

/** @type {Part} */
export const size = {
  title: 'Bytes added',

  async measure(settings) {
    /** @type {Row[]} */
    const rows = [];
    for (const { name: subject, wasm, fewImports } of settings.programs) {
      console.error(`  ${subject}`);
      const builds = omitBuilds(getBuilds(settings, wasm), 'multiMemory');
      const sizes = (/** @type {typeof builds} */ of) =>
        compareBuilds(of, 1, (build) => readFileSync(build.wasm).length);
      rows.push({ subject, group: 'all imports', cells: await sizes(builds) });
      // Brotli takes minutes on the largest modules, where there is nothing to compare with.
      if (filterComparable(rows.slice(-1)).length > 0) {
        const cells = await compareBuilds(builds, 1, (build) => getCompressedSize(build.wasm));
        rows.push({ subject, group: 'after brotli', cells });
      }
      if (fewImports) {
        const cells = await sizes(omitBuilds(getBuilds(settings, wasm, fewImports), 'multiMemory'));
        rows.push({ subject, group: 'few imports', cells });
      }
    }
    return rows;
  },

  report(rows) {
    const plain = rows.filter((row) => row.group === 'all imports');
    const tables = groupRows(rows).map(([group, members]) =>
      formatRows(
        group,
        members,
        [
          ['original', (row) => formatFigure(getValue(row, 'original') / 1000, ' kB')],
          ['Binaryen', (row) => formatPercent(getOverhead(row, 'binaryen'))],
          ['ours', (row) => formatPercent(getOverhead(row, 'balanced'))],
          ['ours, speed', (row) => formatPercent(getOverhead(row, 'speed'))],
          ['ours / Binaryen', (row) => formatFigure(listRatios([row], plain)[0] ?? NaN)],
        ],
        [
          [
            'geometric mean',
            '',
            '',
            '',
            '',
            formatFigure(getGeometricMean(listRatios(members, plain))),
          ],
        ],
      ),
    );
    const inGroup = (/** @type {string} */ group) => rows.filter((row) => row.group === group);
    const of = (/** @type {string} */ group) => listRatios(inGroup(group), plain);
    const measure = "bytes added / Binaryen's";
    return {
      text: tables.join('\n\n'),
      targets: [
        { measure, value: getGeometricMean(of('all imports')), atMost: 0.5 },
        { measure: `${measure}, worst module`, value: getMaximum(of('all imports')), atMost: 0.75 },
        {
          measure: `${measure}, brotli, C and C++`,
          value: getGeometricMean(listRatios(inGroup('after brotli').filter(isC), plain)),
          atMost: 0.65,
        },
        {
          measure: `${measure}, few imports`,
          value: getGeometricMean(of('few imports')),
          atMost: 0.5,
        },
      ],
    };
  },
};
