// The frame memory stays within three times the peak of live frames. It never shrinks, so each
// pattern of sizes runs in a thread of its own.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Worker, isMainThread, workerData } from 'node:worker_threads';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { defaultCompanion as companion } from '../../../../dist/abi/companion.js';
import { compile } from './support.mjs';

/** A header and one word. */
const FRAME_BYTES = 12;

let [current, liveFrameCount, peakFrameCount] = [undefined, 0, 0];
const f = new Suspending((depth) => {
  assert.equal(depth, current.depth);
  return new Promise((resolve) => (current.resume = resolve));
});
const walk = promising(new Instance(compile('walker'), { m: { f } }).exports.walk);

/** Starts `call` if it is new, and has it suspend with `depth` frames. At depth 0 it ends. */
async function setDepth(call, depth) {
  const change = depth - (call.depth ?? 0);
  current = Object.assign(call, { depth });
  if (call.resume) call.resume(change);
  else walk(depth - 1, 1);
  await null;
  peakFrameCount = Math.max(peakFrameCount, (liveFrameCount += change));
  return call;
}

const createCalls = (length) => Array.from({ length }, () => ({}));

const patterns = {
  async 'holes that are too small for the next size'() {
    for (let depth = 4; depth < 5000; depth = Math.ceil(depth * 1.5)) {
      const calls = createCalls(Math.ceil(50_000 / depth));
      for (const call of calls) await setDepth(call, depth);
      for (const [index, call] of calls.entries()) if (index % 16) await setDepth(call, 0);
    }
  },
  async 'calls that grow alternately'() {
    const calls = createCalls(100);
    for (let depth = 1; depth < 1000; depth += 7)
      for (const call of calls) await setDepth(call, depth);
  },
  async 'calls that were deep once'() {
    for (const call of createCalls(50)) await setDepth(call, 2000);
    for (const call of createCalls(500)) await setDepth(await setDepth(call, 2000), 1);
  },
  async 'one call that keeps growing'() {
    const call = {};
    for (let depth = 1; depth < 200_000; depth += 997) await setDepth(call, depth);
  },
  async 'many calls of one frame'() {
    for (const call of createCalls(70_000)) await setDepth(call, 1);
  },
};

if (isMainThread) {
  for (const name of Object.keys(patterns)) {
    await once(new Worker(new URL(import.meta.url), { workerData: name }), 'exit');
  }
} else {
  await patterns[workerData]();
  const ratio = companion.memory.buffer.byteLength / (peakFrameCount * FRAME_BYTES);
  assert.ok(ratio <= 3, `${workerData}: the memory is ${ratio} times the peak of live frames`);
}
