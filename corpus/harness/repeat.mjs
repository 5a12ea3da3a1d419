// Repeats a measurement: first to warm the code up, and then on each request.
import { waitForCompilers } from './compilers.mjs';
import { waitForNextTask, reply, readSampleRequests } from './platform.mjs';

/** A run counts as an improvement if it takes at most this share of the best time so far. */
const IMPROVEMENT = 0.97;

/**
 * Runs until the engine's optimising compilers have stopped improving the time.
 * @param {() => Promise<number>} measure Runs once, and gives the time that it took.
 * @param {number} stableRunCount Stop after this many runs in a row without an improvement.
 * @returns {Promise<void>}
 */
export async function warmUp(measure, stableRunCount) {
  let best = await measure();
  for (let left = stableRunCount; left > 0; left--) {
    await waitForCompilers();
    const time = await measure();
    if (time <= best * IMPROVEMENT) [best, left] = [time, stableRunCount + 1];
  }
}

/**
 * Sends the first reply, and then a measurement for each request.
 * @param {() => Promise<number>} measure
 * @param {unknown} [first]
 * @returns {Promise<void>}
 */
export async function serveSamples(measure, first = null) {
  reply(first);
  for (const requests = readSampleRequests(); !(await requests.next()).done;) {
    const time = await measure();
    // The garbage collector has tasks to run.
    await waitForNextTask();
    reply(time);
  }
}
