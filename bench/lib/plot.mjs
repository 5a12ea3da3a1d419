// Draws bytes added and run-time overhead for each program, as panels of horizontal bars.
import { formatPercent } from './format.mjs';
import { LABELS, getOverhead } from './overhead.mjs';
import { groupRows, filterComparable } from './statistics.mjs';

/** @import { Row } from './types.mjs' */

// From Okabe and Ito's palette, which suits colour-blind readers.
const COLOURS = { binaryen: '#e69f00', balanced: '#0072b2', speed: '#56b4e9' };
const [LEFT, TOP, PANEL, LONGEST_BAR, BAR, BAND] = [80, 60, 210, 155, 11, 44];

/** @type {(x: number, y: number, content: string, attributes?: string) => string} */
const text = (x, y, content, attributes = '') =>
  `<text x="${x.toFixed(1)}" y="${y}" ${attributes}>${content}</text>`;

/** @type {(x: number, y: number, width: number, fill: string) => string} */
const drawBar = (x, y, width, fill) =>
  `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="${BAR - 1}" fill="${fill}"/>`;

/**
 * @param {number} x
 * @param {Row[]} rows
 * @param {string[]} subjects From top to bottom.
 * @param {number} longest The overhead that the longest bar stands for.
 * @returns {string[]}
 */
function drawPanel(x, rows, subjects, longest) {
  return rows.flatMap((row) =>
    Object.entries(COLOURS).flatMap(([build, colour], index) => {
      const share = getOverhead(row, build);
      if (!Number.isFinite(share)) return [];
      const y = TOP + subjects.indexOf(row.subject) * BAND + index * BAR;
      const width = Math.max(0.5, (share / longest) * LONGEST_BAR);
      return [
        drawBar(x, y, width, colour),
        text(x + width + 3, y + 9, formatPercent(share), 'font-size="10"'),
      ];
    }),
  );
}

/**
 * @param {Row[]} rows
 * @returns {number}
 */
function largestOverhead(rows) {
  const all = rows.flatMap((row) => Object.keys(COLOURS).map((build) => getOverhead(row, build)));
  return Math.max(...all.filter(Number.isFinite));
}

/**
 * @param {Row[]} sizeRows
 * @param {Row[]} runRows
 * @returns {string}
 */
export function drawPlot(sizeRows, runRows) {
  const sizes = filterComparable(sizeRows).filter((row) => row.group === 'all imports');
  const subjects = sizes.map((row) => row.subject);
  const runs = runRows.filter((row) => subjects.includes(row.subject));
  const panels = [
    { title: 'Bytes added', rows: sizes, longest: largestOverhead(sizes) },
    ...groupRows(runs).map(([engine, rows]) => ({
      title: `Run time added, ${engine}`,
      rows,
      longest: largestOverhead(runs),
    })),
  ];
  const [width, height] = [LEFT + panels.length * PANEL, TOP + subjects.length * BAND];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}"`,
    ' font-family="sans-serif" font-size="12">',
    `<rect width="${width}" height="${height}" fill="white"/>`,
    ...Object.entries(COLOURS).flatMap(([build, colour], index) => [
      drawBar(LEFT + index * 100, 12, BAR, colour),
      text(LEFT + index * 100 + 16, 21, LABELS[build] ?? build),
    ]),
    ...subjects.map((name, i) => text(LEFT - 8, TOP + i * BAND + 20, name, 'text-anchor="end"')),
    ...panels.flatMap(({ title, rows, longest }, index) => [
      text(LEFT + index * PANEL, TOP - 12, title, 'font-weight="bold"'),
      ...drawPanel(LEFT + index * PANEL, rows, subjects, longest),
    ]),
    '</svg>\n',
  ].join('\n');
}
