// Finds the pinned tools and the built CLI, and runs scripts on the JavaScript engines.
//
//   test('runs on jsc', { skip: getSkipReason('jsc') }, async () => {
//     const printed = await runScript('jsc', script);
//   });
import { execFile, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** @typedef {'node20' | 'node24' | 'node26' | 'jsc' | 'bun'} Engine */
/**
 * @typedef {object} RunOptions
 * @property {number} [timeout] In milliseconds.
 * @property {string} [cwd]
 * @property {NodeJS.ProcessEnv} [env] Adds to this process's.
 * @property {(child: import('node:child_process').ChildProcess) => void} [onStart] By default it
 *   closes the standard input.
 */

/** The root of the checkout. */
export const root = fileURLToPath(new URL('../..', import.meta.url));

/** @type {Map<string, string | Error>} */
const lookups = new Map();

/**
 * @param {string} name
 * @returns {string | Error}
 */
function lookUpTool(name) {
  let result = lookups.get(name);
  if (result === undefined) {
    const script = join(root, 'scripts/tool');
    const { status, stdout, stderr, error } = spawnSync(script, [name], { encoding: 'utf8' });
    result = error ?? (status === 0 ? stdout.trim() : new Error(stderr.trim()));
    lookups.set(name, result);
  }
  return result;
}

/**
 * The path of a tool that `scripts/tool` knows, installed on first use.
 * @param {string} name
 * @returns {string}
 */
export function getToolPath(name) {
  const result = lookUpTool(name);
  if (result instanceof Error) throw result;
  return result;
}

/**
 * A value for a test's `skip` option: the reason, if one of the tools cannot be had.
 * Under CI=true nothing is skipped, so the test fails when it asks for the tool.
 * @param {...string} names
 * @returns {string | false}
 */
export function getSkipReason(...names) {
  if (process.env.CI === 'true') return false;
  const failure = names.map(lookUpTool).find((result) => result instanceof Error);
  return failure?.message.split('\n').at(-1) ?? false;
}

/**
 * The path of the native CLI: `$WASM_SUSPEND`, or else the release build.
 * @returns {string}
 */
export function getCliPath() {
  const path = process.env.WASM_SUSPEND ?? join(root, 'target/release/wasm-suspend');
  if (!existsSync(path)) {
    throw new Error(`${path} is missing; run: cargo build --release -p wasm-suspend-cli`);
  }
  return path;
}

/**
 * Runs a program and gives what it printed. A failure or a timeout rejects with all its output.
 * @param {string} program
 * @param {string[]} args
 * @param {RunOptions} [options]
 * @returns {Promise<string>}
 */
export function runProgram(program, args, { timeout = 120_000, cwd, env, onStart } = {}) {
  // With NODE_TEST_CONTEXT inherited, a child that uses node:test would print a binary report.
  const childEnv = { ...process.env, NODE_TEST_CONTEXT: undefined, ...env };
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      args,
      { timeout, cwd, env: childEnv, killSignal: 'SIGKILL', maxBuffer: 1 << 28 },
      (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        const termination = error.killed
          ? `did not finish in ${timeout} ms`
          : `failed (${error.signal ?? error.code})`;
        reject(new Error(`${[program, ...args].join(' ')} ${termination}\n${stdout}${stderr}`));
      },
    );
    if (onStart) onStart(child);
    else child.stdin?.end();
  });
}

/**
 * Runs an ES module on an engine and gives what it printed.
 *
 * jsc cannot resolve packages, so there the script is bundled first. It has `print` for
 * `console.log`, `readFile(path, 'binary')`, and its arguments in `globalThis.arguments`.
 * @param {Engine} engine
 * @param {string} script
 * @param {RunOptions & { args?: string[], flags?: string[] }} [options] `flags` go to the engine.
 * @returns {Promise<string>}
 */
export async function runScript(engine, script, { args = [], flags = [], ...options } = {}) {
  if (engine !== 'jsc')
    return runProgram(getToolPath(engine), [...flags, script, ...args], options);
  const directory = await mkdtemp(join(tmpdir(), 'wasm-suspend-'));
  try {
    const bundle = join(directory, 'bundle.mjs');
    const { build } = await import('esbuild');
    await build({
      entryPoints: [script],
      outfile: bundle,
      bundle: true,
      format: 'esm',
      // Portable code names Node's modules only in branches that jsc does not take.
      external: ['node:*', 'fs', 'path', 'url', 'module', 'crypto'],
      logLevel: 'error',
    });
    return await runProgram(getToolPath(engine), [...flags, '-m', bundle, '--', ...args], options);
  } finally {
    await rm(directory, { recursive: true });
  }
}
