// Summaries of samples and of rows. A missing measurement is NaN throughout.
import { getProgram } from '../../corpus/programs.mjs';

/** @import { Row, Spread } from './types.mjs' */

/**
 * @param {number[]} samples
 * @returns {Spread}
 */
export function summarizeSamples(samples) {
  const sorted = samples.map((sample) => Number(sample.toPrecision(9))).sort((a, b) => a - b);
  const at = (/** @type {number} */ index) => sorted.at(index) ?? NaN;
  return { min: at(0), median: at(sorted.length >> 1), max: at(-1), samples: sorted.length };
}

/**
 * Summarises samples that were interleaved. A shared machine's speed drifts by more than builds
 * differ, so each sample is set against the first build's of the same round.
 * @param {Record<string, number[]>} samples By build.
 * @returns {Record<string, Spread>}
 */
export function summarizePaired(samples) {
  const [first = []] = Object.values(samples);
  const cells = Object.entries(samples).map(([build, own]) => {
    const ratios = own.map((sample, round) => sample / (first[round] ?? NaN));
    const scaled = summarizeSamples(ratios.map((ratio) => ratio * getMinimum(first)));
    return [build, { ...summarizeSamples(own), paired: scaled.median }];
  });
  return Object.fromEntries(cells);
}

/**
 * @param {Row} row
 * @param {string} build
 * @returns {number}
 */
export function getValue(row, build) {
  const cell = row.cells[build];
  return cell && 'min' in cell ? (cell.paired ?? cell.min) : NaN;
}

/**
 * The value of whichever of Binaryen's builds does best.
 * @param {Row} row
 * @returns {number}
 */
export function getBinaryenValue(row) {
  const builds = Object.keys(row.cells).filter((build) => build.startsWith('binaryen'));
  const values = builds.map((build) => getValue(row, build)).filter(Number.isFinite);
  return getMinimum(values);
}

/**
 * The rows on which we can be compared with Binaryen.
 * @param {Row[]} rows
 * @returns {Row[]}
 */
export function filterComparable(rows) {
  return rows.filter((row) => Number.isFinite(getBinaryenValue(row)));
}

/**
 * @param {Row[]} rows
 * @returns {[string, Row[]][]}
 */
export function groupRows(rows) {
  const groups = [...new Set(rows.map((row) => row.group))];
  return groups.map((group) => [group, rows.filter((row) => row.group === group)]);
}

/** @type {(values: number[]) => number} */
export const getMean = (values) => values.reduce((sum, next) => sum + next, 0) / values.length;

/** @type {(values: number[]) => number} */
export const getGeometricMean = (values) => Math.exp(getMean(values.map(Math.log)));

/** @type {(values: number[]) => number} */
export const getMaximum = (values) => (values.length > 0 ? Math.max(...values) : NaN);

/** @type {(values: number[]) => number} */
export const getMinimum = (values) => (values.length > 0 ? Math.min(...values) : NaN);

/** @type {(row: Row) => boolean} Whether its program is written in C or C++. */
export const isC = (row) => /, C\b/.test(getProgram(row.subject).about);
