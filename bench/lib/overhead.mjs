// Overhead: a build's figure over the original's, less one.
import { formatFigure, formatPercent, formatRows } from './format.mjs';
import { getBinaryenValue, getMean, filterComparable, getValue } from './statistics.mjs';

/** @import { Column } from './format.mjs' */
/** @import { Row } from './types.mjs' */

/** How the tables and the plot name each build. `binaryen` is the better of Binaryen's. */
export const LABELS = /** @type {Record<string, string>} */ ({
  binaryen: 'Binaryen',
  balanced: 'ours',
  speed: 'ours, speed',
  package: 'ours, no polyfill',
  native: 'native JSPI',
});

/**
 * @param {Row} row
 * @param {string} build
 * @returns {number}
 */
export function getOverhead(row, build) {
  return (
    (build === 'binaryen' ? getBinaryenValue(row) : getValue(row, build)) /
      getValue(row, 'original') -
    1
  );
}

/**
 * @param {Row} row
 * @param {string} build
 * @returns {boolean}
 */
function isUnsettled({ cells }, build) {
  return Object.entries(cells).some(
    ([name, cell]) => name.startsWith(build) && 'unsettled' in cell,
  );
}

/**
 * The programs that Binaryen accepts, less those where its code was not yet optimised,
 * which would flatter us.
 * @param {Row[]} rows
 * @returns {Row[]}
 */
function filterSettled(rows) {
  return filterComparable(rows).filter((row) => !isUnsettled(row, 'binaryen'));
}

/**
 * Over the comparable programs.
 * @param {Row[]} rows
 * @param {string} build
 * @returns {number}
 */
export function getMeanOverhead(rows, build) {
  return getMean(filterSettled(rows).map((row) => getOverhead(row, build)));
}

/**
 * Our mean overhead as a share of Binaryen's.
 * @param {Row[]} rows
 * @param {string} [build]
 * @returns {number}
 */
export function getOverheadRatio(rows, build = 'balanced') {
  return getMeanOverhead(rows, build) / getMeanOverhead(rows, 'binaryen');
}

/**
 * @param {string} corner
 * @param {Row[]} rows In milliseconds.
 * @returns {string}
 */
export function formatOverheads(corner, rows) {
  const builds = Object.keys(LABELS).filter((build) =>
    rows.some((row) => Number.isFinite(getOverhead(row, build))),
  );
  /** @type {Column[]} */
  const columns = builds.map((build) => [
    LABELS[build] ?? build,
    (row) => formatPercent(getOverhead(row, build)) + (isUnsettled(row, build) ? '†' : ''),
  ]);
  const means = builds.map((build) => formatPercent(getMeanOverhead(rows, build)));
  return formatRows(
    corner,
    rows,
    [['original', (row) => formatFigure(getValue(row, 'original'), ' ms')], ...columns],
    filterComparable(rows).length > 1 ? [['mean where Binaryen works', '', ...means]] : [],
  );
}
