// The engine's side of `execute`: runs the requested workload and sends the outcome.
import { readRequest } from './platform.mjs';
import { hasWaitTimedOut } from './compilers.mjs';
import { loadDriver } from './drivers.mjs';
import { Host } from './host.mjs';
import { serveSamples, warmUp } from './repeat.mjs';

/** @import { WorkloadName } from '../programs.mjs' */
/** @import { DriverName } from './drivers.mjs' */

/**
 * @typedef {object} Request
 * @property {WorkloadName} workload
 * @property {string} wasm The path of the module to run.
 * @property {DriverName} driver
 * @property {'task' | 'microtask'} pause How long an asynchronous import waits.
 * @property {string} directory The path of the corpus.
 * @property {number} stableRunCount See `warmUp`.
 */

/**
 * @typedef {object} Outcome
 * @property {string} checksum Of the output, which every run must repeat.
 * @property {number} suspensions In the last run.
 * @property {number} firstResultMs From before the shim and the module load to the first output.
 * @property {boolean} unsettled Whether the engine took too long to compile to be waited for.
 */

/** @typedef {string | Uint8Array | number} Output A number is its own checksum. */

/**
 * Loads the program, and gives a function that does the work once.
 * @typedef {(host: Host) => Promise<() => Output | Promise<Output>>} Workload
 */

/**
 * The length and the FNV-1a hash.
 * @param {Output} output
 * @returns {string}
 */
function getChecksum(output) {
  if (typeof output === 'number') return String(output);
  const bytes = typeof output === 'string' ? new TextEncoder().encode(output) : output;
  if (bytes.length === 0) throw new Error('the workload gave no output');
  let hash = 0x811c9dc5;
  for (const byte of bytes) hash = Math.imul(hash ^ byte, 0x01000193);
  return `${bytes.length}:${(hash >>> 0).toString(16)}`;
}

/**
 * @param {Partial<Record<WorkloadName, Workload>>} workloads
 * @returns {Promise<void>}
 */
export async function serve(workloads) {
  /** @type {Request} */
  const request = readRequest();
  const load = workloads[request.workload];
  if (!load) throw new Error(`no workload is named ${request.workload}`);

  const launched = performance.now();
  const host = new Host(request, await loadDriver(request.driver));
  // Node prints the line that made an uncaught error, and one of minified glue can overflow the pipe.
  const run = await load(host).catch((cause) => {
    throw new Error(`the program did not load: ${cause}`, { cause });
  });

  /** @type {Pick<Outcome, 'checksum' | 'firstResultMs'> | undefined} */
  let first;
  const measure = async () => {
    host.suspensions = 0;
    const start = performance.now();
    const output = await run();
    const end = performance.now();
    const checksum = getChecksum(output);
    first ??= { checksum, firstResultMs: end - launched };
    if (checksum !== first.checksum) throw new Error(`got ${first.checksum}, then ${checksum}`);
    return end - start;
  };
  await warmUp(measure, request.stableRunCount);
  const { suspensions } = host;
  await serveSamples(measure, { ...first, suspensions, unsettled: hasWaitTimedOut() });
}
