// Time to the first result in a new process: loading the shim, compiling, and one cold run.
import { getMainBuilds } from '../lib/builds.mjs';
import { listSubjects, timeWorkload } from '../lib/compare.mjs';
import { getOverheadRatio, formatOverheads } from '../lib/overhead.mjs';
import { groupRows } from '../lib/statistics.mjs';

/** @import { Part } from '../lib/types.mjs' */

/** @type {Part} */
export const first = {
  title: 'Time to first result',

  async measure(settings) {
    const rows = [];
    for (const subject of listSubjects(settings, 'compute')) {
      const builds = getMainBuilds(settings, subject.program.wasm);
      const cells = await timeWorkload(settings, { ...subject, builds }, 'cold');
      rows.push({ subject: subject.program.name, group: subject.engine, cells });
    }
    return rows;
  },

  report: (rows) => ({
    text: groupRows(rows)
      .map(([engine, members]) => formatOverheads(engine, members))
      .join('\n\n'),
    targets: groupRows(rows).map(([engine, members]) => ({
      measure: `added time to first result / Binaryen's, ${engine}`,
      value: getOverheadRatio(members),
      atMost: 0.5,
    })),
  }),
};
