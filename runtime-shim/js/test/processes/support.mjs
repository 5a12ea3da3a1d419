// For the scripts in this directory, each of which needs a process of its own.
import { readFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';

/** A module that processes.test.mjs has built. */
export const compile = (name) => new WebAssembly.Module(readFileSync(`${name}.wasm`));

/** Collects garbage and lets finalizers run. */
export async function collectGarbage() {
  for (let i = 0; i < 4; i++) {
    await setImmediate();
    globalThis.gc();
  }
}
