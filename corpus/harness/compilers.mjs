// Waits for the engine's background compilers, so that code which takes long to optimise is not
// measured too early.
import { getCpuMs } from './platform.mjs';

const POLL_MS = 40;
const BUSY_MS = 10;

// For the whole process. jsc needs about a minute for Binaryen's QuickJS.
let waitLeftMs = 120_000;

/**
 * Resolves once the process uses no CPU while it sleeps, or it has waited long enough.
 * @returns {Promise<void>}
 */
export async function waitForCompilers() {
  for (;;) {
    const before = getCpuMs();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (getCpuMs() - before <= BUSY_MS) return;
    waitLeftMs -= POLL_MS;
    if (hasWaitTimedOut()) return;
  }
}

/** @returns {boolean} */
export function hasWaitTimedOut() {
  return waitLeftMs <= 0;
}
