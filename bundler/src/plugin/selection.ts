// Which files `include` and `exclude` select.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Pattern, Settings } from './options.js';
import { getPathWithin, getRealPath, toPosixPath } from './paths.js';

type Matcher = (file: string) => boolean;

export class Selection {
  readonly #includesAll: boolean;
  readonly #include: Map<Pattern, Matcher>;
  readonly #exclude: Matcher[];
  readonly #matched = new Set<Pattern>();

  constructor(root: string, { include, exclude }: Settings) {
    this.#includesAll = include === undefined;
    this.#include = new Map(include?.map((pattern) => [pattern, createMatcher(root, pattern)]));
    this.#exclude = exclude.map((pattern) => createMatcher(root, pattern));
  }

  has(path: string): boolean {
    const file = getRealPath(path);
    const matching = [...this.#include].filter(([, matches]) => matches(file));
    for (const [pattern] of matching) this.#matched.add(pattern);
    const isIncluded = this.#includesAll || matching.length > 0;
    return isIncluded && !this.#exclude.some((matches) => matches(file));
  }

  /** The patterns of `include` that no file has matched so far. */
  getUnmatchedPatterns(): Pattern[] {
    return [...this.#include.keys()].filter((pattern) => !this.#matched.has(pattern));
  }
}

function createMatcher(root: string, pattern: Pattern): Matcher {
  // Unlike `test`, `search` keeps no state in a global expression.
  if (pattern instanceof RegExp) return (file) => toPosixPath(file).search(pattern) >= 0;
  const isPath = existsSync(resolve(root, pattern));
  const { base, glob } = isPath ? { base: pattern, glob: '' } : picomatch.scan(pattern);
  // Without the flag, `**` stops at a newline in a name.
  const matches = picomatch(glob || '**', { dot: true, flags: 's' });
  if (pattern.startsWith('**')) return (file) => matches(toPosixPath(file));
  return (file) => {
    const path = getPathWithin(getRealPath(resolve(root, base)), file);
    return path !== undefined && (!glob || matches(path));
  };
}
