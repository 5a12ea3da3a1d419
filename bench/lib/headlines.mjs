// The README's figures: a few of the benchmark's targets, the worst loss among them.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../tests/support/tools.mjs';
import { formatFigure, formatTable } from './format.mjs';

/** @import { Target } from './types.mjs' */

const TABLE = /(?<=<!-- bench\/run\.mjs writes this table\. -->\n).*?(?=<!-- end -->)/s;

/**
 * A label, and the measures to show. A group in the pattern is the engine.
 * @type {[string, RegExp][]}
 */
const HEADLINES = [
  ['Bytes added', /^bytes added \/ Binaryen's$/],
  ['The same after brotli, C and C++', /^bytes added \/ Binaryen's, brotli, C and C\+\+$/],
  ['Run-time overhead', /^overhead \/ Binaryen's, (\w+)$/],
  ['Suspending repeatedly, 100 frames deep', /^repeated .* depth 100 \/ Binaryen's, (\w+)$/],
  ['Suspending with new frames each time', /^suspension with fresh frames .*, (\w+)$/],
  ['The same with `--multi-memory`', /^the same with `--multi-memory`, (\w+)$/],
];

/**
 * @param {Target[]} targets
 * @returns {void}
 */
export function writeHeadlines(targets) {
  const rows = HEADLINES.map(([label, pattern]) => {
    const figures = targets.flatMap(({ measure, value }) => {
      const match = measure.match(pattern);
      return match && !isNaN(value)
        ? `${formatFigure(value)}${match[1] ? ` (${match[1]})` : ''}`
        : [];
    });
    return [label, figures.join(', ')];
  });
  const speedUp = targets.find(({ measure }) => measure === "Binaryen's CPU time / ours");
  if (speedUp) rows.push(['Transform CPU time', `1 / ${formatFigure(speedUp.value)}`]);
  const path = join(root, 'README.md');
  const text = `\n${formatTable(['', "ours / Binaryen's"], rows)}\n\n`;
  writeFileSync(
    path,
    readFileSync(path, 'utf8').replace(TABLE, () => text),
  );
}
