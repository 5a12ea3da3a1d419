// Starts one program in this process, and prints what that took. Usage: start.mjs PROGRAM WASM
import assert from 'node:assert/strict';
import { programs } from './programs.mjs';

/** @typedef {{ user: number, system: number }} CpuUsage */

/** @param {CpuUsage} usage */
const toMilliseconds = ({ user, system }) => (user + system) / 1000;

/** CPU time, unlike elapsed time, does not count what other processes take. */
function getMainThreadMs() {
  // Node 20's types lack this function.
  return toMilliseconds(Reflect.get(process, 'threadCpuUsage')());
}

let lastTickMs = getMainThreadMs();
let longestBlockMs = 0;
function recordTick() {
  const nowMs = getMainThreadMs();
  longestBlockMs = Math.max(longestBlockMs, nowMs - lastTickMs);
  lastTickMs = nowMs;
}
setInterval(recordTick, 20).unref();

const [name, wasm] = process.argv.slice(2);
assert.equal(await programs[name].start(wasm), 42);
recordTick();
const sample = {
  elapsedMs: performance.now(),
  cpuMs: toMilliseconds(process.cpuUsage()),
  mainThreadMs: getMainThreadMs(),
  longestBlockMs,
  peakMemoryMb: process.resourceUsage().maxRSS / 1000,
};
console.log(JSON.stringify(sample));
