// Runs one activation of a coroutine. See "Running a coroutine" in docs/interface.md.
import { HOST } from '../abi/barriers.js';
import { createTrap, swapBarrier } from '../abi/companion.js';
import { RuntimeError, type AnyFunction } from '../engine/intrinsics.js';
import { activation, clearSuspension } from './activation.js';
import { enterStacks, leaveStacks } from './c-stacks.js';
import { clearExceptionMark, markException } from './exceptions.js';
import {
  copyLanes,
  createOverflowError,
  discardUnwinding,
  popSegment,
  pushUnwoundSegments,
  switchInstance,
} from './segments.js';
import { addSavedCallers } from './stack-trace.js';
import type { Coroutine } from './types.js';

// What the companion's `discard` returns.
const OUT_OF_MEMORY = 1;
const SEGMENT_TOO_LARGE = 2;

/** The `resume_value` import. */
export const takeResumeValue = (): unknown => {
  const { resumeValue, resumeThrows } = activation;
  activation.resumeValue = undefined;
  if (resumeThrows) throw markException(resumeValue);
  return resumeValue;
};

const start = (coroutine: Coroutine, fn: AnyFunction, args: unknown[]): unknown => {
  const { instance, kind } = coroutine.entry!;
  const barrier = swapBarrier(kind);
  coroutine.activeInstance = instance;
  try {
    const result = fn(...args);
    if (activation.target && instance) {
      // A tail call may have left no frame of the instance to notice the unwinding.
      if (activation.unwinding && activation.unwinding !== instance) switchInstance(instance);
      coroutine.allocations.handle = instance.commit();
      coroutine.allocations.heap = instance.heap;
      if (activation.unwinding) pushUnwoundSegments(coroutine);
    }
    return result;
  } finally {
    swapBarrier(barrier);
  }
};

/** Runs the segments from the innermost, until none is left or the coroutine suspends again. */
const resume = (coroutine: Coroutine, value: unknown, threw: boolean): unknown => {
  const { allocations } = coroutine;
  const entry = coroutine.entry!;
  let fromHost = threw || !coroutine.resultType!.fitsArgument;
  for (;;) {
    const inner = allocations.inner?.at(-1);
    const instance = inner ? coroutine.innerInstances!.at(-1) : entry.instance;
    const { handle } = inner ?? allocations;
    if (threw && !(instance?.hasHandlers && instance.heap.hasFrames(handle))) {
      if (!inner) throw value;
      popSegment(coroutine);
      continue;
    }
    if (!instance) return value;
    let argument = value as number;
    if (fromHost) {
      activation.resumeValue = value;
      activation.resumeThrows = threw;
      argument = (!threw && coroutine.resultType!.toArgument?.(value)) || 0;
    }
    // Each store to an old object runs a write barrier, which shows at this scale.
    if (coroutine.activeInstance !== instance) coroutine.activeInstance = instance;
    let suspended;
    try {
      suspended = instance.resume(handle, +fromHost, argument);
    } catch (error) {
      // The caller is the promise driver or a host function, which puts the right barrier back.
      swapBarrier(HOST);
      instance.reset();
      if (activation.target) throw error;
      if (error instanceof RuntimeError && error !== value) addSavedCallers(error, coroutine);
      // A trap takes this way too. Only the engine can tell one, and lets no handler catch it.
      value = error;
      threw = fromHost = true;
      continue;
    }
    if (suspended) {
      if (inner && !instance.heap.hasFrames(handle)) popSegment(coroutine);
      if (activation.unwinding) pushUnwoundSegments(coroutine);
      return;
    }
    if (!inner) return entry.getResult!();
    popSegment(coroutine);
    value = copyLanes(instance, coroutine.innerInstances!.at(-1) ?? entry.instance!);
    threw = fromHost = false;
  }
};

/** Cleans up after a failure, and gives the error to report. */
const handleFailure = (coroutine: Coroutine, error: unknown): unknown => {
  const instance = coroutine.activeInstance;
  activation.resumeValue = undefined;
  clearExceptionMark();
  if (!activation.target)
    return instance?.unwrapException ? instance.unwrapException(error) : error;
  clearSuspension();
  instance?.reset();
  const cause = discardUnwinding(instance);
  if (cause === OUT_OF_MEMORY) return createTrap('the frame memory cannot grow');
  return cause === SEGMENT_TOO_LARGE ? createOverflowError('16 MiB of frames') : error;
};

/**
 * Runs `coroutine` until it ends or suspends, which `activation.target` then shows. It starts with
 * `fn` if that is given, with `value` as the arguments. Otherwise its import returns or throws `value`.
 */
export const runActivation = (
  coroutine: Coroutine,
  fn: AnyFunction | undefined,
  value: unknown,
  threw: boolean,
): unknown => {
  const outer = activation.running;
  const { instance } = coroutine.entry!;
  if (fn) {
    if (instance?.stacks.length && coroutine.entry!.getResult) coroutine.stacks = instance.stacks;
  } else if (!threw) {
    try {
      value = coroutine.resultType!.convert(value);
    } catch (error) {
      value = error;
      threw = true;
    }
  }
  try {
    if (coroutine.stacks) enterStacks(coroutine, !!fn);
    clearExceptionMark();
    activation.running = coroutine;
    if (fn) return start(coroutine, fn, value as unknown[]);
    return resume(coroutine, threw ? (instance?.wrapException?.(value) ?? value) : value, threw);
  } catch (error) {
    throw handleFailure(coroutine, error);
  } finally {
    activation.running = outer;
    if (coroutine.stacks) leaveStacks(coroutine, !activation.target);
  }
};
