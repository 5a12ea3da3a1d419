// Lets a legacy handler, which has no value for its exception, save the object that the host threw.
// See "Exceptions" in docs/interface.md.
import { directBarriers } from '../abi/barriers.js';
import { getBarrier, sharedGlobals } from '../abi/companion.js';
import { JSTag, Tag, type AnyFunction } from '../engine/intrinsics.js';
import { activation } from './activation.js';
import type { InstanceState } from './types.js';

export const hostTag = JSTag ?? new Tag({ parameters: ['externref'] });

let isMarked = false;

export const clearExceptionMark = (): void => {
  if (!isMarked) return;
  isMarked = false;
  sharedGlobals.exception.value = null;
};

/**
 * Tells handlers that `error` is what the host is about to throw, unless wasm could replace it
 * unnoticed on its way. Returns it.
 */
export const markException = (error: unknown): unknown => {
  clearExceptionMark();
  isMarked =
    directBarriers.has(getBarrier()) && !activation.running?.entry?.instance?.hidesExceptions;
  // In an array, since `error` may be null.
  if (isMarked) sharedGlobals.exception.value = [error];
  return error;
};

const WRAPPED_NULL = {};

/** V8 traps on `rethrow` of a null where it has no `JSTag`, so a stand-in passes through the frames. */
export const nullWrapping: Pick<InstanceState, 'wrapException' | 'unwrapException'> = JSTag
  ? {}
  : {
      wrapException: (error) => (error === null ? WRAPPED_NULL : error),
      unwrapException: (error) => (error === WRAPPED_NULL ? null : error),
    };

/** The `throw_exception` import. */
export const throwException = ([error]: [unknown]): never => {
  throw markException(error);
};

/** JavaScript beneath another barrier must not catch a stand-in. */
const throwIntoWasm = (error: unknown, barrier: number | undefined): never => {
  if (!activation.running) throw error;
  throw markException((getBarrier() === barrier && nullWrapping.wrapException?.(error)) || error);
};

const returnToWasm = (result: unknown): unknown => {
  clearExceptionMark();
  return result;
};

/** Wraps a plain import. The usual arities avoid spreading, which would double the cost of a call. */
export const observeExceptions = (
  fn: AnyFunction,
  arity?: number,
  barrier?: number,
): AnyFunction => {
  // V8 compiles calls of these to instructions, and they throw nothing that a program keeps.
  if (Reflect.get(Math, Object.getOwnPropertyDescriptor(fn, 'name')?.value) === fn) return fn;
  if (arity! <= 4) {
    return (a, b, c, d) => {
      try {
        if (arity! < 2) return returnToWasm(arity ? fn(a) : fn());
        return returnToWasm(arity === 2 ? fn(a, b) : arity === 3 ? fn(a, b, c) : fn(a, b, c, d));
      } catch (error) {
        throwIntoWasm(error, barrier);
      }
    };
  }
  return (...args) => {
    try {
      return returnToWasm(fn(...args));
    } catch (error) {
      throwIntoWasm(error, barrier);
    }
  };
};
