// Builds modules and the suite of cases, in a directory that goes when the tests end.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { getCliPath, root, getToolPath } from '../../../../tests/support/tools.mjs';
import { sources } from './suite.mjs';

export const testDirectory = fileURLToPath(new URL('..', import.meta.url));

export const tempDirectory = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
process.on('exit', () => rmSync(tempDirectory, { recursive: true }));

const runFilter = (program, args, input) =>
  execFileSync(program, args, { input, stdio: 'pipe', timeout: 60_000, maxBuffer: 1 << 28 });

/** `input` is WAT or a binary. */
export const transform = (input, ...flags) => runFilter(getCliPath(), ['-', ...flags], input);

export function assemble(text) {
  const wat2wasm = join(dirname(getToolPath('wast2json')), 'wat2wasm');
  const features = ['exceptions', 'tail-call', 'threads', 'memory64'].map(
    (name) => `--enable-${name}`,
  );
  return runFilter(wat2wasm, [...features, '-', '--output=-'], text);
}

/** Writes a file in the temporary directory and gives its path. */
export function saveFile(name, contents) {
  writeFileSync(join(tempDirectory, name), contents);
  return join(tempDirectory, name);
}

/** Makes one file of an ES module whose paths are relative to the test directory. */
export async function bundle(contents, options) {
  const stdin = { contents, resolveDir: testDirectory };
  const common = { stdin, bundle: true, format: 'esm', write: false, external: ['node:*'] };
  return (await build({ ...common, ...options })).outputFiles[0].text;
}

const caseFiles = readdirSync(join(testDirectory, 'cases')).map((name) => `./cases/${name}`);

let prelude;

async function buildPrelude() {
  const directory = join(root, 'fixtures/shim');
  const old = join(root, 'fixtures/stored');
  const stored = (name) =>
    readdirSync(old).map((release) => [
      release,
      readdirSync(join(old, release))
        .filter((file) => file.startsWith(name.replace(/wat$/, '')))
        .sort()
        .map((file) => readFileSync(join(old, release, file), 'hex')),
    ]);
  const fixtures = readdirSync(directory)
    .filter((name) => name.endsWith('.wat'))
    .map((name) => [name, readFileSync(join(directory, name), 'utf8'), stored(name)]);
  for (const file of caseFiles) await import(join(testDirectory, file));
  (await import('./fixtures.mjs')).addFixtures(fixtures);
  const built = sources.map(({ text, flags, stored }) => ({
    original: /\(struct/.test(text) ? undefined : assemble(text).toString('hex'),
    transformed: stored ?? transform(text, ...flags).toString('hex'),
  }));
  return `
    import { runSuite } from './support/suite.mjs';
    ${caseFiles.map((file) => `import '${file}';`).join('\n')}
    import { addFixtures } from './support/fixtures.mjs';
    addFixtures(${JSON.stringify(fixtures)});
    const built = ${JSON.stringify(built)};`;
}

/** The source of a module whose `run()` gives the outcomes, through the `shim` or `native`ly. */
export async function buildSuiteSource(mode) {
  prelude ??= buildPrelude();
  return mode === 'native'
    ? `import './support/prepare.mjs'; ${await prelude} const run = () => runSuite(built);`
    : `import './support/prepare.mjs';
       import 'wasm-suspend/polyfill';
       import { defaultCompanion } from '../../../dist/abi/companion.js';
       ${await prelude}
       const run = () => runSuite(built, () => defaultCompanion?.get_used_bytes() ?? 0);`;
}

/** Reports each outcome as a subtest. `oracle` has the outcomes of a native run. */
export async function reportOutcomes(t, outcomes, oracle = []) {
  assert.ok(outcomes.filter(({ skipped }) => !skipped).length > 50);
  for (const [index, { name, skipped, error, log }] of outcomes.entries()) {
    if (skipped === 'shim') continue;
    await t.test(name, { skip: skipped && `needs ${skipped}` }, () => {
      if (error) assert.fail(error);
      if (oracle[index]?.log) assert.deepEqual(log, oracle[index].log);
    });
  }
}
