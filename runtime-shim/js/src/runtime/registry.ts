// What the shim knows about function objects.
import { NO_BARRIER, SUSPENDING } from '../abi/barriers.js';
import { isWasmFunction } from '../engine/identity.js';
import type { AnyFunction } from '../engine/intrinsics.js';
import type { EntryPoint, SuspendingImport } from './types.js';

export const entryPoints = new WeakMap<object, EntryPoint>();
export const suspendingImports = new WeakMap<object, SuspendingImport>();
/** Wasm functions that stand for one JavaScript function, as Emscripten's `addFunction` makes. */
export const callbacks = new WeakSet<object>();
/** For a function that suspends natively, one that suspends through the shim. */
export const standIns = new WeakMap<object, AnyFunction>();

/** Functions that each add a large instance's escaping functions to `entryPoints`. */
let deferred: WeakRef<() => void>[] = [];
let pruneLength = 64;

/** Runs `register` when an unknown function is first looked up, if its instance still holds it. */
export const deferRegistration = (register: () => void): void => {
  if (deferred.push(new WeakRef(register)) < pruneLength) return;
  deferred = deferred.filter((reference) => reference.deref());
  pruneLength = 2 * deferred.length + 64;
};

export const getEntryPoint = (value: unknown): EntryPoint | undefined => {
  const entry = entryPoints.get(value as object);
  if (entry || !deferred.length || !isWasmFunction(value)) return entry;
  for (const reference of deferred.splice(0)) reference.deref()?.();
  return entryPoints.get(value);
};

export const isSuspendable = (kind: number | undefined): boolean =>
  kind === NO_BARRIER || kind === SUSPENDING;

/** Whether a suspension can start in `value` or pass through it. */
export const maySuspend = (value: unknown): boolean =>
  suspendingImports.has(value as object) || isSuspendable(getEntryPoint(value)?.kind);
