import { seeded, times } from './random.mjs';

/**
 * An untidy Markdown document with headings, emphasis, links, lists and tables.
 * @param {number} sections
 * @returns {string}
 */
export function markdown(sections) {
  const random = seeded();
  const syllable = () => `${'bcdfghklmnprstvw'[random(16)]}${'aeiou'[random(5)]}`;
  const vocabulary = times(2000, () => times(1 + random(4), syllable).join(''));
  // Skewed, as in prose: a few words are common and most are rare.
  const word = () => vocabulary[random(1 + random(1 + random(vocabulary.length)))];
  const markups = [() => `*${word()}*`, () => `__${word()}__`, () => `[${word()}](#${word()})`];
  const words = (/** @type {number} */ count) =>
    times(count, () => (markups[random(24)] ?? word)()).join(' ');
  const row = () => `|${times(4, () => words(1 + random(3))).join('|')}|`;
  const section = () => [
    `${words(3)}\n---`,
    ...times(3, () => `${words(30 + random(60))}.`),
    times(5, () => `${' '.repeat(2 * random(2))}* ${words(8)}`).join('\n'),
    [row(), '|-|:-|-:|:-:|', ...times(5, row)].join('\n'),
  ];
  return times(sections, section).flat().join('\n\n');
}
