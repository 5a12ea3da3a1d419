// The semantics of the standard API: `Suspending`, `promising` and `SuspendError`.
import { HOST, describeBarrier, getUntransformedBarrier } from '../abi/barriers.js';
import { isWasmFunction } from '../engine/identity.js';
import {
  NativePromise,
  NativeSuspending,
  defineValue,
  nativePromising,
  natives,
  publishedRuntime,
  type AnyFunction,
  type ErrorClass,
} from '../engine/intrinsics.js';
import { convertValues } from '../engine/values.js';
import { requestSuspension } from '../runtime/activation.js';
import { startCoroutine } from '../runtime/promise-driver.js';
import { getEntryPoint, standIns, suspendingImports } from '../runtime/registry.js';

/** Like the engine's error classes, it can be called without `new`. */
const createErrorClass = (name: string): ErrorClass => {
  function constructor(...args: unknown[]): Error {
    return Reflect.construct(Error, args, new.target ?? constructor);
  }
  const prototype = Object.create(Error.prototype);
  for (const entry of Object.entries({ constructor, name, message: '' })) {
    defineValue(prototype, ...entry);
  }
  defineValue(constructor, 'name', name);
  defineValue(constructor, 'length', 1);
  Object.defineProperty(constructor, 'prototype', { value: prototype, writable: false });
  return Object.setPrototypeOf(constructor, Error);
};

/** What a `Suspending` import throws where it cannot suspend. */
export const SuspendError: ErrorClass =
  publishedRuntime?.SuspendError ?? natives.SuspendError ?? createErrorClass('SuspendError');

/** Makes the object that marks `fn` as a suspending import. */
export const createSuspending = (fn: AnyFunction, prototype: object): object => {
  if (typeof fn !== 'function') {
    throw new TypeError(`Suspending expects a function, not ${typeof fn}`);
  }
  // Untransformed modules can take the engine's own as it is. V8's refuses wasm functions.
  const marker = NativeSuspending ? new NativeSuspending((...args) => fn(...args)) : {};
  suspendingImports.set(marker, {
    before(caller, barrier) {
      if (!caller || caller.entry!.observer) throw new SuspendError(describeBarrier(barrier));
      return fn;
    },
    after: (value, caller) => requestSuspension(caller!, NativePromise.resolve(value)),
    isStandard: true,
  });
  return Object.setPrototypeOf(marker, prototype);
};

export const createPromising = (given: unknown): AnyFunction => {
  // JavaScriptCore's own `promising` cannot suspend in a re-exported import.
  const fn = standIns.get(given as object) ?? given;
  let entry = getEntryPoint(fn);
  if (!entry) {
    if (suspendingImports.get(fn as object)?.params !== undefined) entry = { kind: HOST };
    else if (!isWasmFunction(fn))
      throw new TypeError('promising expects an exported wasm function');
    else if (nativePromising) return nativePromising(fn);
    else entry = { kind: getUntransformedBarrier(fn) };
  }
  const { params = '' } = entry;
  return Object.defineProperty(
    (...args: unknown[]) => {
      try {
        const values = convertValues(params, args);
        return NativePromise.resolve(startCoroutine(entry, fn as AnyFunction, values));
      } catch (error) {
        return NativePromise.reject(error);
      }
    },
    'length',
    { value: 1 },
  );
};
