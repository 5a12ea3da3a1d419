// Prints the size of the npm package's wasm, and its time beside the native binary's.
// The arguments name programs of the corpus.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { transform } from 'wasm-suspend/transform';
import { programs } from '../corpus/programs.mjs';
import { getCliPath, root } from '../tests/support/tools.mjs';

const roundCount = 5;

/**
 * @param {() => unknown} work
 * @returns {number} Milliseconds.
 */
function measureTime(work) {
  const start = performance.now();
  work();
  return performance.now() - start;
}

for (const name of ['embedded.js', 'full.wasm']) {
  const bytes = readFileSync(join(root, 'dist/bundler/transformer', name));
  console.log(`${name}: ${bytes.length} bytes, ${gzipSync(bytes, { level: 9 }).length} gzipped`);
}

console.log(`\nMilliseconds, best of ${roundCount}:`);
const rows = programs
  .filter(({ name }) => process.argv.includes(name))
  .map(({ name, wasm }) => {
    /** @param {string} program @param {string[]} args */
    const run = (program, ...args) => execFileSync(program, [...args, wasm], { stdio: 'ignore' });
    const methods = {
      native: () => run(getCliPath()),
      'native, one thread': () => run(getCliPath(), '--threads=1'),
      'transform()': () => transform(readFileSync(wasm)),
      'npm command': () => run(process.execPath, join(root, 'dist/bundler/cli/main.js')),
    };
    /** @type {Record<string, number>} */
    const best = {};
    for (let round = 0; round < roundCount; round++) {
      for (const [method, work] of Object.entries(methods)) {
        best[method] = Math.min(best[method] ?? Infinity, Math.round(measureTime(work)));
      }
    }
    return [name, best];
  });
console.table(Object.fromEntries(rows));
