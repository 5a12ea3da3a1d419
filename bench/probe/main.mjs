// The engine's side of the microbenchmarks: times one case on one build of `probe.wat`.
import { readBytes, readRequest, reply } from '../../corpus/harness/platform.mjs';
import { loadDriver } from '../../corpus/harness/drivers.mjs';
import { serveSamples, warmUp } from '../../corpus/harness/repeat.mjs';
// @ts-expect-error: the package has no types.
import * as Asyncify from '../../corpus/node_modules/asyncify-wasm/dist/asyncify.mjs';

/** @import { DriverName } from '../../corpus/harness/drivers.mjs' */

/**
 * @typedef {object} Request
 * @property {string} original The path of the untransformed module, which gives the right results.
 * @property {string} wasm
 * @property {DriverName | 'asyncify-wasm'} driver
 * @property {number} stableRunCount
 * @property {Case} task
 */

/**
 * @typedef {{ kind: 'repeated' | 'fresh', depth: number }
 *   | { kind: 'import' | 'import under promising' | 'export' }
 *   | { kind: 'pending', depth: number, count: number, shared: boolean }} Case
 */

/** @typedef {(depth: number, count: number) => any} Entry */
/**
 * @typedef {object} Probe
 * @property {Entry} repeated
 * @property {Entry} fresh
 * @property {(count: number) => any} callPlain Through `promising`, if the driver has that.
 * @property {any} plain The bare exports.
 */

const RUN_MS = 8;
const FRAMES_ADDRESS = 16;

/** @type {Request} */
const request = readRequest();
const plain = (/** @type {number} */ value) => value ^ 5;

/** @type {any} */
const oracle = new WebAssembly.Instance(new WebAssembly.Module(readBytes(request.original)), {
  host: { wait: plain, plain },
}).exports;

/**
 * @param {(value: number) => Promise<number>} wait
 * @returns {Promise<Probe>}
 */
async function instantiate(wait) {
  const bytes = readBytes(request.wasm);
  if (request.driver === 'asyncify-wasm') {
    const { exports } = (await Asyncify.instantiate(bytes, { host: { wait, plain } })).instance;
    // Its buffer holds 1,000 bytes; move the end so that 1,000 frames fit.
    new Uint32Array(exports.memory.buffer, FRAMES_ADDRESS)[1] = exports.memory.buffer.byteLength;
    const { repeated, fresh, call_plain: callPlain } = exports;
    return { repeated, fresh, callPlain, plain: exports };
  }
  const driver = (await loadDriver(request.driver))?.();
  const host = { wait: driver?.suspending(wait) ?? wait, plain };
  /** @type {any} */
  const exports = (await WebAssembly.instantiate(bytes, { host })).instance.exports;
  driver?.attach?.({ exports, memory: exports.memory, allocate: () => FRAMES_ADDRESS });
  const wrap = (/** @type {string} */ name) => driver?.promising(exports[name]) ?? exports[name];
  const callPlain = wrap('call_plain');
  return { repeated: wrap('repeated'), fresh: wrap('fresh'), callPlain, plain: exports };
}

/**
 * @param {unknown} actual
 * @param {unknown} expected
 * @returns {void}
 */
function checkResult(actual, expected) {
  if (actual !== expected) throw new Error(`got ${actual} where the original gives ${expected}`);
}

/**
 * @param {(count: number) => unknown} operate
 * @param {(count: number) => unknown} expect
 * @returns {Promise<void>} It replies with nanoseconds per operation.
 */
async function timeOperation(operate, expect) {
  let count = 16;
  const measure = async () => {
    for (; ; count *= 2) {
      const start = performance.now();
      const result = await operate(count);
      const elapsed = performance.now() - start;
      checkResult(result, expect(count));
      if (elapsed >= RUN_MS) return (elapsed * 1e6) / count;
    }
  };
  await warmUp(measure, request.stableRunCount);
  await serveSamples(measure);
}

/**
 * Calls an export that could wait, and does not.
 * @param {Entry} repeated
 * @param {number} count
 * @returns {number}
 */
function callExport(repeated, count) {
  let sum = count;
  for (let i = 0; i < count; i++) sum += repeated(0, 0);
  return sum;
}

/**
 * @param {Case & { kind: 'pending' }} task If `shared`, all calls wait for one promise.
 * @returns {Promise<number>} Resident bytes per pending call, its promises included.
 */
async function measurePendingBytes({ depth, count, shared }) {
  /** @type {((value: number) => void)[]} */
  const resolvers = [];
  const another = () => new Promise((resolve) => resolvers.push(resolve));
  const only = shared && another();
  let waits = 0;
  const { repeated } = await instantiate(() => (waits++, only || another()));
  const resident = () => (globalThis.gc?.(), process.memoryUsage.rss());
  const before = resident();
  const calls = Array.from({ length: count }, () => repeated(depth, 1));
  const after = resident();
  checkResult(waits, count);
  for (const resolve of resolvers) resolve(plain(1));
  const expected = oracle.repeated(depth, 1);
  for (const call of calls) checkResult(await call, expected);
  return (after - before) / count;
}

let suspensions = 0;
const probe = await instantiate(async (value) => (suspensions++, plain(value)));

/**
 * @param {Case} task
 * @returns {Promise<void>}
 */
function serveCase(task) {
  switch (task.kind) {
    case 'import':
      return timeOperation(probe.plain.call_plain, oracle.call_plain);
    case 'import under promising':
      return timeOperation(probe.callPlain, oracle.call_plain);
    case 'export':
      return timeOperation(
        (count) => callExport(probe.plain.repeated, count),
        (count) => count * (1 + oracle.repeated(0, 0)),
      );
    case 'pending':
      return measurePendingBytes(task).then(reply);
    default:
      return timeOperation(
        async (count) => {
          suspensions = 0;
          const result = await probe[task.kind](task.depth, count);
          checkResult(suspensions, count);
          return result;
        },
        (count) => oracle[task.kind](task.depth, count),
      );
  }
}

await serveCase(request.task);
