// Measures what a command costs.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { corpusDirectory } from './programs.mjs';

/**
 * @typedef {object} Usage
 * @property {number} wallMs
 * @property {number} cpuMs Over all threads.
 * @property {number} peakBytes Resident. Never below that of the Python that starts the command.
 */

/** The command ran, and did not succeed. */
export class CommandFailed extends Error {}

/**
 * @param {string[]} command
 * @param {number} [limitSeconds]
 * @returns {Usage}
 */
export function measureUsage(command, limitSeconds = 120) {
  const args = ['-I', '-S', join(corpusDirectory, 'usage.py'), String(limitSeconds), ...command];
  const child = spawnSync('python3', args, { encoding: 'utf8', maxBuffer: 1 << 30 });
  if (child.status !== 0) throw child.error ?? new Error(child.stderr);
  const { status, ...usage } = JSON.parse(child.stdout);
  if (status === 0) return usage;
  const ending =
    usage.wallMs >= limitSeconds * 1000
      ? `did not finish in ${limitSeconds} s`
      : `ended with ${status < 0 ? `signal ${-status}` : `status ${status}`}`;
  throw new CommandFailed(`${ending}\n${child.stderr.slice(0, 1000)}`);
}
