// Compares wasm-suspend with Binaryen's Asyncify and native JSPI. See `--help`, and
// docs/benchmark.md for the method.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../tests/support/tools.mjs';
import { describeEnvironment } from './lib/environment.mjs';
import { HELP, parseOptions } from './lib/options.mjs';
import { listFailures, publishResults, renderResults, serializeResults } from './lib/report.mjs';
import { parts } from './parts/index.mjs';

/** @import { Results } from './lib/report.mjs' */

const args = process.argv.slice(2);

/** @returns {ReturnType<typeof parseOptions>} */
function readOptions() {
  try {
    return parseOptions(args);
  } catch (error) {
    console.error(`error: ${/** @type {Error} */ (error).message}\n  help: see --help`);
    return process.exit(2);
  }
}

/**
 * @param {ReturnType<typeof parseOptions>} options
 * @returns {Promise<Results>}
 */
async function measure({ setUp, partNames, settings }) {
  if (setUp) execFileSync(join(root, 'scripts/setup'), ['build:shim'], { stdio: ['ignore', 2, 2] });
  await import('../corpus/fetch.mjs');
  /** @type {Results} */
  const results = {
    command: ['node bench/run.mjs', ...args].join(' '),
    environment: await describeEnvironment(settings),
    redoBinaryen: settings.redoBinaryen,
    rows: {},
  };
  for (const [name, part] of Object.entries(parts)) {
    if (!partNames.includes(name)) continue;
    console.error(`${part.title} (at ${Math.round(process.uptime())} s)`);
    results.rows[name] = await part.measure(settings);
    // After each part, so that an interrupted run keeps what it has.
    writeFileSync(join(root, 'target/bench/results.json'), serializeResults(results));
  }
  return results;
}

const options = readOptions();
if (options.help) console.log(HELP);
else if (options.publishFrom) publishResults(JSON.parse(readFileSync(options.publishFrom, 'utf8')));
else {
  const results = await measure(options);
  console.log(renderResults(results));
  for (const { where, build, failure } of listFailures(results)) {
    const ours = !build.startsWith('binaryen');
    console.error(`${ours ? 'error' : 'warning'}: ${where}, ${build}: ${failure}`);
    if (ours) process.exitCode = 1;
  }
  if (options.whole && !process.exitCode) publishResults(results);
}
