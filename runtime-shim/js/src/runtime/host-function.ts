// The function that wasm calls for a suspending import. See "Suspending" in docs/interface.md.
import { HOST, SUSPENDING } from '../abi/barriers.js';
import { getBarrier, swapBarrier } from '../abi/companion.js';
import type { AnyFunction } from '../engine/intrinsics.js';
import type { ResultType } from '../engine/values.js';
import { activation, clearSuspension } from './activation.js';
import { clearExceptionMark, markException } from './exceptions.js';
import type { SuspendingImport } from './types.js';

export const createHostFunction =
  ({ before, after }: SuspendingImport, resultType: ResultType): AnyFunction =>
  (...args) => {
    const coroutine = activation.running;
    const barrier = coroutine ? getBarrier() : HOST;
    const caller = barrier === SUSPENDING ? coroutine : undefined;
    activation.running = undefined;
    try {
      let value = before(caller, barrier)(...args);
      if (after) value = after(value, caller, barrier);
      clearExceptionMark();
      if (!activation.target) return resultType.convert(value);
      const dummy = resultType.getDummy();
      const instance = coroutine!.activeInstance;
      if (coroutine!.resultType !== resultType) coroutine!.resultType = resultType;
      if (instance) {
        swapBarrier(-instance.id);
        instance.startUnwind?.();
      }
      return dummy;
    } catch (error) {
      clearSuspension();
      if (!coroutine) throw error;
      activation.running = coroutine;
      throw markException(caller?.activeInstance?.wrapException?.(error) ?? error);
    } finally {
      activation.running = coroutine;
    }
  };
