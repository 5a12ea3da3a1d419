// What the transformation itself costs, beside Binaryen's and beside validating the input.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { transform as runTransform } from '../../corpus/transform.mjs';
import { measureUsage } from '../../corpus/usage.mjs';
import { root, runProgram } from '../../tests/support/tools.mjs';
import { getBuilds, tempDirectory } from '../lib/builds.mjs';
import { formatFigure, formatRows } from '../lib/format.mjs';
import {
  getGeometricMean,
  getMaximum,
  summarizePaired,
  filterComparable,
  getMinimum,
  summarizeSamples,
  getValue,
} from '../lib/statistics.mjs';

/** @import { Usage } from '../../corpus/usage.mjs' */
/** @import { Part, Row } from '../lib/types.mjs' */

/** @type {(row: Row) => number} */
const getSpeedUp = (row) => getValue(row, 'binaryenCpuMs') / getValue(row, 'cpuMs');
/** @type {(row: Row) => number} */
const getValidationRatio = (row) => getValue(row, 'cpuMs') / getValue(row, 'validationCpuMs');
/** @type {(row: Row) => number} */
const getCoreCount = (row) => getValue(row, 'cpuMs') / getValue(row, 'wallMs');
/** @type {(row: Row) => number} */
const getMemoryRatio = (row) =>
  getValue(row, 'peakBytes') / (6 * getValue(row, 'inputBytes') + 20e6);

/** @type {Part} */
export const transform = {
  title: 'Transform time and memory',

  async measure(settings) {
    const build = 'build --release -p wasm-suspend --example validate'.split(' ');
    await runProgram('cargo', build, { cwd: root, timeout: 1_200_000 });
    const validate = join(root, 'target/release/examples/validate');

    return settings.programs.map(({ name, wasm }) => {
      console.error(`  ${name}`);
      /** @type {[Usage[], number[]]} */
      const [ours, validationCpuMs] = [[], []];
      for (let round = 0; round < settings.coldRounds; round++) {
        ours.push(runTransform(wasm, join(tempDirectory, 'timed.wasm')));
        validationCpuMs.push(measureUsage([validate, wasm]).cpuMs);
      }
      /** @type {Row['cells']} */
      const cells = {
        inputBytes: summarizeSamples([statSync(wasm).size]),
        ...summarizePaired({ cpuMs: ours.map((usage) => usage.cpuMs), validationCpuMs }),
        wallMs: summarizeSamples(ours.map((usage) => usage.wallMs)),
        peakBytes: summarizeSamples([Math.max(...ours.map((usage) => usage.peakBytes))]),
      };
      // 121 is native; timing 132, a wasm build, would flatter us.
      const peer = getBuilds(settings, wasm).binaryen121;
      if (peer && !('wasm' in peer)) cells.binaryenCpuMs = peer;
      else if (peer?.usage) {
        cells.binaryenCpuMs = summarizeSamples([peer.usage.cpuMs]);
        cells.binaryenPeakBytes = summarizeSamples([peer.usage.peakBytes]);
      }
      return { subject: name, group: '', cells };
    });
  },

  report(rows) {
    const speedUps = filterComparable(rows).map(getSpeedUp);
    const large = rows.filter((row) => getValue(row, 'inputBytes') > 5e6);
    return {
      text: formatRows('program', rows, [
        ['Binaryen CPU', (row) => formatFigure(getValue(row, 'binaryenCpuMs') / 1000, ' s')],
        ['our CPU', (row) => formatFigure(getValue(row, 'cpuMs'), ' ms')],
        ['times less', (row) => formatFigure(getSpeedUp(row))],
        ['/ validation', (row) => formatFigure(getValidationRatio(row))],
        ['cores', (row) => formatFigure(getCoreCount(row))],
        ['Binaryen peak', (row) => formatFigure(getValue(row, 'binaryenPeakBytes') / 1e6, ' MB')],
        ['our peak', (row) => formatFigure(getValue(row, 'peakBytes') / 1e6, ' MB')],
      ]),
      targets: [
        { measure: "Binaryen's CPU time / ours", value: getGeometricMean(speedUps), atLeast: 300 },
        {
          measure: "CPU time / validation's",
          value: getGeometricMean(rows.map(getValidationRatio)),
          atMost: 6,
        },
        {
          measure: 'cores used above 5 MB, worst',
          value: getMinimum(large.map(getCoreCount)),
          atLeast: 1.3,
        },
        {
          measure: 'peak memory / (6 × input + 20 MB), worst',
          value: getMaximum(rows.map(getMemoryRatio)),
          atMost: 1,
        },
      ],
    };
  },
};
