// Emscripten's `addFunction` makes a wasm function of a `Suspending` with a module that only
// re-exports it. On an engine with JSPI that function suspends natively, so transformed instances
// need a stand-in that suspends through the shim.
import { readSlots, toTableIndex } from '../engine/identity.js';
import type { AnyFunction } from '../engine/intrinsics.js';
import { standIns } from '../runtime/registry.js';

/** Replaces `fn` with its stand-in in `tables`. Returns the stand-in, or `fn` if there is none. */
export const substituteStandIn = (fn: AnyFunction, tables: WebAssembly.Table[]): AnyFunction => {
  const standIn = standIns.get(fn);
  let result = fn;
  for (const table of standIn ? tables : []) {
    readSlots(table).forEach((slot, index) => {
      if (slot === fn) table.set(toTableIndex(table, index), (result = standIn!));
    });
  }
  return result;
};
