// Runs `wasm-opt --asyncify -O2`. That takes minutes over the corpus, so its outputs, costs and
// failures are kept, under a hash of the input and the command.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { CommandFailed, measureUsage } from '../../corpus/usage.mjs';
import { root, getToolPath } from '../../tests/support/tools.mjs';

/** @import { Usage } from '../../corpus/usage.mjs' */

/** @typedef {'121' | '132'} Version */
/** @typedef {{ wasm: string, usage: Usage } | { refusal: string }} Result */

const cache = join(root, 'target/bench/binaryen');
const LIMIT_SECONDS = 1200;

// Modules without a `target_features` section need these named. `--all-features` would let
// Binaryen emit instructions that the engines under test lack.
export const FEATURES = [
  'bulk-memory',
  'exception-handling',
  'multivalue',
  'mutable-globals',
  'nontrapping-float-to-int',
  'reference-types',
  'sign-ext',
  'simd',
].map((feature) => `--enable-${feature}`);

/**
 * @param {Version} version
 * @param {string} input
 * @param {{ imports?: string[], redo: boolean }} options
 * @returns {Result}
 */
export function runAsyncify(version, input, { imports, redo }) {
  const flags = ['--asyncify', '-O2', ...FEATURES];
  if (imports) flags.push(`--pass-arg=asyncify-imports@${imports.join(',')}`);
  const hash = createHash('sha256').update(readFileSync(input)).update(`${version} ${flags}`);
  const stem = join(cache, hash.digest('hex').slice(0, 24));
  const [wasm, record] = [`${stem}.wasm`, `${stem}.json`];

  if (redo || !existsSync(record)) {
    console.error(`  wasm-opt ${version} ${basename(input)} ${imports ?? ''}`);
    mkdirSync(cache, { recursive: true });
    const command = [getToolPath(`wasm-opt-${version}`), input, '-o', wasm, ...flags];
    const result = tryCommand(command);
    // Only a failure with every feature enabled is Binaryen's own.
    const final = 'failure' in result ? tryCommand([...command, '--all-features']) : result;
    writeFileSync(record, JSON.stringify(final));
  }
  const recorded = JSON.parse(readFileSync(record, 'utf8'));
  return 'failure' in recorded ? { refusal: recorded.failure } : { wasm, usage: recorded };
}

/**
 * @param {string[]} command
 * @returns {Usage | { failure: string }}
 */
function tryCommand(command) {
  try {
    return measureUsage(command, LIMIT_SECONDS);
  } catch (error) {
    if (!(error instanceof CommandFailed)) throw error;
    // Without the directories of the machine that built wasm-opt.
    const summary = error.message
      .split('\n', 2)
      .join(': ')
      .replace(/ \/\S+\//g, ' ');
    return { failure: summary.slice(0, 200) };
  }
}
