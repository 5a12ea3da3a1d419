// Turns a run's results into Markdown, and publishes them in the manual.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../tests/support/tools.mjs';
import { parts } from '../parts/index.mjs';
import { formatFigure, formatPercent, formatTable } from './format.mjs';
import { writeHeadlines } from './headlines.mjs';
import { drawPlot } from './plot.mjs';
import { summarizeSamples } from './statistics.mjs';

/** @import { Environment } from './environment.mjs' */
/** @import { Row, Target } from './types.mjs' */

/**
 * @typedef {object} Results
 * @property {string} command
 * @property {Environment} environment
 * @property {boolean} redoBinaryen
 * @property {Record<string, Row[]>} rows By part.
 */

const MARKER = '<!-- bench/run.mjs writes the rest of this page. -->';

/**
 * @param {Target} target
 * @returns {string[]}
 */
function formatTarget({ measure, value, atMost = Infinity, atLeast = -Infinity }) {
  const bound = Number.isFinite(atMost) ? `≤ ${atMost}` : `≥ ${atLeast}`;
  const met = value <= atMost && value >= atLeast;
  return [measure, formatFigure(value), bound, met ? 'yes' : '**no**'];
}

/**
 * @param {Results} results
 * @returns {{ where: string, build: string, failure: string }[]}
 */
export function listFailures({ rows }) {
  return Object.entries(rows).flatMap(([part, members]) =>
    members.flatMap(({ subject, group, cells }) =>
      Object.entries(cells).flatMap(([build, cell]) =>
        'failure' in cell ? { where: `${part}: ${subject} ${group}`, build, ...cell } : [],
      ),
    ),
  );
}

/**
 * @param {Results} results
 * @returns {string}
 */
function describeConditions({ command, environment, redoBinaryen, rows }) {
  const versions = Object.entries(environment.versions).map((entry) => entry.join(' '));
  const noise = (rows.run ?? [])
    .flatMap((row) => Object.values(row.cells))
    .flatMap((cell) => ('min' in cell ? cell.median / cell.min - 1 : []));
  const { median, max } = summarizeSamples(noise);
  return [
    `From \`${command}\` on ${environment.date}: ${environment.hardware}.`,
    `Versions: ${versions.join(', ')}.`,
    redoBinaryen ? [] : "Binaryen's outputs and transform times come from an earlier run.",
    noise.length > 0
      ? `The median warm run was typically ${formatPercent(median)} from the best, at worst ${formatPercent(max)}.`
      : [],
  ]
    .flat()
    .join('\n');
}

/**
 * @param {Results} results
 * @returns {{ title: string, text: string, targets: Target[] }[]}
 */
function createReports(results) {
  return Object.entries(parts).flatMap(([name, { title, report }]) => {
    const rows = results.rows[name] ?? [];
    return rows.length > 0 ? { title, ...report(rows) } : [];
  });
}

/**
 * @param {Results} results
 * @param {string[]} [lead] Paragraphs to put before the tables.
 * @returns {string}
 */
export function renderResults(results, lead = []) {
  const reports = createReports(results);
  const targets = reports.flatMap((part) => part.targets).filter(({ value }) => !isNaN(value));
  const failed = listFailures(results).map(({ where, build }) => `- ${where}, ${build}`);
  return [
    '## Results',
    describeConditions(results),
    ...lead,
    ...reports.flatMap(({ title, text }) => [`### ${title}`, text]),
    ...(failed.length > 0 ? ['### Failed measurements', failed.join('\n')] : []),
    '### Targets',
    formatTable(['measure', 'result', 'target', 'met'], targets.map(formatTarget)),
  ].join('\n\n');
}

/**
 * Writes `docs/benchmark.json` and `docs/benchmark.svg`, the end of `docs/benchmark.md`, and the
 * README's figures.
 * @param {Results} results
 * @returns {void}
 */
export function publishResults(results) {
  const path = (/** @type {string} */ extension) => join(root, `docs/benchmark.${extension}`);
  const [method] = readFileSync(path('md'), 'utf8').split(MARKER);
  const picture = '![Bytes and run time added to each program](benchmark.svg)';
  writeFileSync(path('json'), serializeResults(results));
  writeFileSync(path('svg'), drawPlot(results.rows.size ?? [], results.rows.run ?? []));
  writeFileSync(path('md'), `${method}${MARKER}\n\n${renderResults(results, [picture])}\n`);
  writeHeadlines(createReports(results).flatMap((part) => part.targets));
}

/**
 * JSON with one measurement a line.
 * @param {Results} results
 * @returns {string}
 */
export function serializeResults(results) {
  const json = JSON.stringify(results, null, 1);
  return `${json.replace(/\{\s+"min"[^}]*\}/g, (cell) => cell.replace(/\s+/g, ' '))}\n`;
}
