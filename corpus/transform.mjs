// Transforms a module with the native CLI.
import { getCliPath } from '../tests/support/tools.mjs';
import { measureUsage } from './usage.mjs';

/** @import { Usage } from './usage.mjs' */

/** @typedef {{ imports?: string[], optimize?: 'balanced' | 'speed', multiMemory?: boolean }} Options */

/**
 * @param {string} input
 * @param {string} output
 * @param {Options} [options]
 * @returns {Usage}
 */
export function transform(input, output, { imports = [], optimize, multiMemory } = {}) {
  const flags = imports.flatMap((pattern) => ['--import', pattern]);
  if (optimize) flags.push('--optimize', optimize);
  if (multiMemory) flags.push('--multi-memory');
  return measureUsage([getCliPath(), input, '-o', output, ...flags]);
}
