// Markdown tables that also read well in a terminal.

/** @import { Row } from './types.mjs' */

/** @typedef {[heading: string, cell: (row: Row) => string]} Column */

/**
 * @param {string[]} headings
 * @param {string[][]} lines
 * @returns {string}
 */
export function formatTable(headings, lines) {
  const widths = headings.map((heading, i) =>
    Math.max(3, heading.length, ...lines.map((line) => line[i]?.length ?? 0)),
  );
  const rule = widths.map((width, i) => '-'.repeat(width - 1) + (i === 0 ? '-' : ':'));
  const pad = (/** @type {string} */ cell, /** @type {number} */ i) =>
    i === 0 ? cell.padEnd(widths[i] ?? 0) : cell.padStart(widths[i] ?? 0);
  return [headings, rule, ...lines].map((line) => `| ${line.map(pad).join(' | ')} |`).join('\n');
}

/**
 * @param {string} corner The heading of the subjects.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {string[][]} [footer]
 * @returns {string}
 */
export function formatRows(corner, rows, columns, footer = []) {
  const lines = rows.map((row) => [row.subject, ...columns.map(([, cell]) => cell(row))]);
  return formatTable([corner, ...columns.map(([heading]) => heading)], [...lines, ...footer]);
}

/**
 * Three significant digits, or all those before the point.
 * @param {number} value
 * @param {string} [unit]
 * @returns {string}
 */
export function formatFigure(value, unit = '') {
  if (!Number.isFinite(value)) return '–';
  const size = Math.abs(value);
  const digits = size >= 100 ? 0 : size >= 10 ? 1 : 2;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString('en-US', options) + unit;
}

/**
 * @param {number} share
 * @returns {string}
 */
export function formatPercent(share) {
  if (!Number.isFinite(share)) return '–';
  return `${share < 0 ? '' : '+'}${(share * 100).toFixed(Math.abs(share) < 0.1 ? 1 : 0)}%`;
}
