// Connects coroutines to promises, with one promise for a coroutine however often it suspends.
import { HOST, IDLE } from '../abi/barriers.js';
import { swapBarrier } from '../abi/companion.js';
import { NativePromise, type AnyFunction } from '../engine/intrinsics.js';
import { activation, clearSuspension } from './activation.js';
import { createCoroutine, endCoroutine } from './coroutine.js';
import { runActivation } from './driver.js';
import type { Coroutine, EntryPoint } from './types.js';

// Not imported, since V8 inlines it only as a constant of this module.
const { then } = NativePromise.prototype;

/** A property that no object has. */
const UNSET = Symbol();

/** As `runActivation`. Gives the coroutine's result, or a promise if it now waits. */
const advance = (
  coroutine: Coroutine,
  fn: AnyFunction | undefined,
  value: unknown,
  threw: boolean,
): unknown => {
  const { observer } = coroutine.entry!;
  const { parent, child } = coroutine;
  if (observer) observer.status = 'active';
  if (child) {
    coroutine.child = undefined;
    try {
      value = advance(child, undefined, value, threw);
      threw = false;
    } catch (error) {
      value = error;
      threw = true;
    }
  }
  // Unless the child has suspended this coroutine again before it could run.
  if (!activation.target) {
    try {
      value = runActivation(coroutine, fn, value, threw);
    } catch (error) {
      endCoroutine(coroutine);
      throw error;
    }
  }
  if (activation.target === coroutine) return subscribe(coroutine);
  if (activation.target) return void (parent!.child = coroutine);
  endCoroutine(coroutine);
  return observer?.after ? observer.after(value, parent, HOST) : value;
};

/**
 * The promise that `then` makes at the first suspension is the coroutine's own, which saves a second
 * promise and its resolving functions. The later ones resolve to nothing.
 */
const subscribe = (coroutine: Coroutine): Promise<unknown> => {
  const promise = activation.awaited!;
  const { observer } = coroutine.entry!;
  clearSuspension();
  coroutine.parent &&= undefined;
  if (observer) observer.status = 'suspended';
  // Reading any property tells V8 the promise's shape, which lets it inline `then`.
  void (promise as never)[UNSET];
  // A bound function is smaller than a closure.
  return then.call(
    promise,
    coroutine.onValue ?? onValue.bind(coroutine),
    coroutine.onError ?? onError.bind(coroutine),
  );
};

function onValue(this: Coroutine, value: unknown): unknown {
  return react(this, value, false);
}

function onError(this: Coroutine, error: unknown): unknown {
  return react(this, error, true);
}

const react = (coroutine: Coroutine, value: unknown, threw: boolean): unknown => {
  const { settle } = coroutine;
  try {
    value = advance(coroutine, undefined, value, threw);
    if (coroutine.entry) return settle ? undefined : adoptPromise(coroutine);
    threw = false;
  } catch (error) {
    value = error;
    threw = true;
  }
  // No wasm runs beneath a reaction, though an exception may have left a barrier that says so.
  swapBarrier(IDLE);
  if (settle) return settle(value, threw);
  if (threw) throw value;
  return value;
};

/**
 * Gets hold of the resolving functions of the coroutine's promise, by resolving it with a thenable.
 * The job that passes them in is next in the queue after the coroutine's next reaction, or before
 * it. So the promise settles at the same point in the order of jobs, even if that reaction ends it.
 */
const adoptPromise = (coroutine: Coroutine): object => {
  let earlyOutcome: [value: unknown, threw: boolean] | undefined;
  coroutine.settle = (...outcome) => void (earlyOutcome = outcome);
  coroutine.onValue ??= onValue.bind(coroutine);
  coroutine.onError ??= onError.bind(coroutine);
  return {
    then(resolve: AnyFunction, reject: AnyFunction): void {
      const settle: Coroutine['settle'] = (value, threw) => (threw ? reject : resolve)(value);
      if (earlyOutcome) settle(...earlyOutcome);
      else coroutine.settle = settle;
    },
  };
};

/** Starts a coroutine with `fn`. Gives its result, or a promise of that if it suspends. */
export const startCoroutine = (
  entry: EntryPoint,
  fn: AnyFunction,
  args: unknown[],
  parent?: Coroutine,
): unknown => {
  const coroutine = createCoroutine(entry);
  if (parent) coroutine.parent = parent;
  return advance(coroutine, fn, args, false);
};
