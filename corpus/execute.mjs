// Runs a workload of the corpus on a given build of its program, in a process of its own.
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { runScript } from '../tests/support/tools.mjs';
import { corpusDirectory } from './programs.mjs';

/** @import { Engine } from '../tests/support/tools.mjs' */
/** @import { Outcome, Request } from './harness/serve.mjs' */
/** @import { Program } from './programs.mjs' */

/**
 * Engine flags that make a microbenchmark reach optimised code at once. Not for large modules:
 * jsc then stalls for minutes on some of Binaryen's outputs.
 * @type {Partial<Record<Engine, string[]>>}
 */
export const WARM_FLAGS = { jsc: ['--useConcurrentJIT=false'] };

/**
 * A process that has done its first work, and waits to be asked for more.
 * @template First
 * @typedef {object} Session
 * @property {First} first Its first reply.
 * @property {() => Promise<number>} takeSample Has it measure once more.
 * @property {() => Promise<First>} end Lets it exit, and gives `first`.
 */

/**
 * @param {Engine} engine
 * @param {Program} program
 * @param {Pick<Request, 'workload'> & Partial<Request>} request By default the original module
 *   runs once, and does not suspend.
 * @param {string[]} [flags] For the engine.
 * @returns {Promise<Session<Outcome>>}
 */
export function launchWorkload(engine, program, request, flags) {
  const script = join(corpusDirectory, 'workloads', `${program.name}.mjs`);
  /** @type {Omit<Request, 'workload'>} */
  const defaults = {
    wasm: program.wasm,
    driver: 'none',
    pause: 'task',
    stableRunCount: 0,
    directory: corpusDirectory,
  };
  return startSession(engine, script, { ...defaults, ...request }, flags);
}

/** @type {(...args: Parameters<typeof launchWorkload>) => Promise<Outcome>} */
export const execute = async (...args) => (await launchWorkload(...args)).end();

/**
 * Starts a script that takes JSON as its argument and calls `serveSamples`.
 * @param {Engine} engine
 * @param {string} script
 * @param {object} request
 * @param {string[]} [flags] For the engine.
 * @returns {Promise<Session<any>>}
 */
export function startSession(engine, script, request, flags = []) {
  return new Promise((resolve, reject) => {
    const exited = runScript(engine, script, {
      args: [JSON.stringify(request)],
      flags,
      timeout: 600_000,
      onStart: (child) => resolve(createSession(child, () => exited)),
    });
    exited.catch(reject);
  });
}

/**
 * @param {import('node:child_process').ChildProcess} child
 * @param {() => Promise<unknown>} exit Rejects with the output, if it failed.
 * @returns {Promise<Session<any>>}
 */
async function createSession({ stdin, stdout }, exit) {
  if (!stdin || !stdout) throw new Error('the engine has no pipes');
  // Writing to one that has failed is reported with its output, by the next read.
  stdin.on('error', () => {});
  const lines = createInterface(stdout)[Symbol.asyncIterator]();
  const read = async () => {
    for (let line; !(line = await lines.next()).done;) {
      if (line.value.startsWith('reply ')) return JSON.parse(line.value.slice('reply '.length));
    }
    await exit();
    throw new Error('the engine ended without a reply');
  };
  const first = await read();
  return {
    first,
    takeSample: () => (stdin.write('.\n'), read()),
    end: () => (stdin.end(), exit().then(() => first)),
  };
}
