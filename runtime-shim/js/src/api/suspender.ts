// The semantics of the 2021 proposal. A wrapper around something suspendable runs it as a coroutine
// of its own, whose parent is the coroutine that reached the wrapper.
import { SUSPENDING, describeBarrier, getUntransformedBarrier } from '../abi/barriers.js';
import { createTrap } from '../abi/companion.js';
import { isWasmFunction } from '../engine/identity.js';
import { NativePromise, isObject, type AnyFunction } from '../engine/intrinsics.js';
import { convertValues, createResultType } from '../engine/values.js';
import { requestSuspension } from '../runtime/activation.js';
import { createHostFunction } from '../runtime/host-function.js';
import { startCoroutine } from '../runtime/promise-driver.js';
import { getEntryPoint, suspendingImports } from '../runtime/registry.js';
import type { EntryPoint, Observer, ResultHook, SuspendingImport } from '../runtime/types.js';

const { then } = NativePromise.prototype;

const ignore = (): void => {};

/** Whether `value` is a genuine promise, of any realm or subclass. */
const isPromise = (value: unknown): value is Promise<unknown> => {
  try {
    if (!isObject(value) || !('then' in value)) return false;
    // The first test is quick. The second is exact, but costs a job.
    if (Object.getPrototypeOf(value) === NativePromise.prototype) {
      const resolved = NativePromise.resolve(value);
      if (resolved === value) return true;
      resolved.catch(ignore);
    }
    return !!then.call(value, ignore, ignore);
  } catch {
    return false;
  }
};

/** What to wait for if `value` is a promise, the engine's or that of a replaced global `Promise`. */
const toPromise = (value: unknown): Promise<unknown> | undefined => {
  if (!isObject(value)) return undefined;
  if (isPromise(value)) return value;
  return Promise !== NativePromise && value instanceof Promise
    ? NativePromise.resolve(value)
    : undefined;
};

/** How to start a coroutine with `fn`, if it is a wasm function or a Suspender's wrapper. */
const findEntryPoint = (fn: AnyFunction): EntryPoint | undefined => {
  if (typeof fn !== 'function') {
    throw new TypeError(`a Suspender wraps a function, not ${typeof fn}`);
  }
  const wrapper = suspendingImports.get(fn);
  if (wrapper) return { kind: SUSPENDING, params: wrapper.params, results: 'e' };
  const entry = getEntryPoint(fn);
  if (!entry && isWasmFunction(fn))
    throw new TypeError(describeBarrier(getUntransformedBarrier(fn)));
  return entry;
};

const ANY_VALUE = createResultType('e');

/** Makes a function of `wrapper`, for JavaScript or for another wrapper to call. */
const createWrapperFunction = (wrapper: SuspendingImport): AnyFunction => {
  const hostFunction = createHostFunction(wrapper, ANY_VALUE);
  const fn = (...args: unknown[]): unknown =>
    hostFunction(...convertValues(wrapper.params ?? '', args));
  suspendingImports.set(fn, wrapper);
  return fn;
};

/** Makes a wrapper that runs `fn` as a coroutine of its own. */
const wrapCoroutine = (target: EntryPoint, observer: Observer, fn: AnyFunction): AnyFunction => {
  const entry = { ...target, observer };
  return createWrapperFunction({
    before(caller) {
      if (!observer.after && observer.status !== 'inactive') {
        throw createTrap(`the Suspender is ${observer.status}`);
      }
      return (...args) => startCoroutine(entry, fn, args, caller);
    },
    params: entry.params,
  });
};

/** `suspendOnReturnedPromise`, for the Suspender whose state is `suspender`. */
export const wrapImport = (suspender: Observer, fn: AnyFunction): AnyFunction => {
  const after: ResultHook = (value, caller, barrier) => {
    const promise = toPromise(value);
    if (!promise) return value;
    while (caller && caller.entry!.observer !== suspender) caller = caller.parent;
    if (caller) return requestSuspension(caller, promise);
    const { status } = suspender;
    throw createTrap(status === 'active' ? describeBarrier(barrier) : `the Suspender is ${status}`);
  };
  const entry = findEntryPoint(fn);
  if (!entry) return createWrapperFunction({ before: () => fn, after });
  if (!/^e$/i.test(entry.results!)) {
    throw new TypeError('suspendOnReturnedPromise expects a wasm function to return one externref');
  }
  return wrapCoroutine(entry, { status: 'inactive', after }, fn);
};

/** `returnPromiseOnSuspend`, likewise. */
export const wrapExport = (suspender: Observer, fn: unknown): AnyFunction => {
  const entry = findEntryPoint(fn as AnyFunction);
  if (entry?.params === undefined) {
    throw new TypeError('returnPromiseOnSuspend expects an exported wasm function');
  }
  return wrapCoroutine(entry, suspender, fn as AnyFunction);
};
