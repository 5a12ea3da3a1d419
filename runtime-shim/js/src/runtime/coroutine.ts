// Creates and ends coroutines, and frees what they hold if they become unreachable first.
import type { Allocations, Coroutine, EntryPoint } from './types.js';

const MAX_POOL_LENGTH = 10_000;

const releaseAllocations = (allocations: Allocations): void => {
  allocations.heap?.release(allocations.handle);
  allocations.inner?.forEach(({ heap, handle }) => heap!.release(handle));
  allocations.stackRecords?.forEach(({ release, record }) => record && release(record));
  allocations.heap = allocations.inner = allocations.stackRecords = undefined;
};

const finalizers = new FinalizationRegistry(releaseAllocations);

// Registering costs as much as several suspensions, and the registry lets go only between tasks.
const pool: Coroutine[] = [];

export const createCoroutine = (entry: EntryPoint): Coroutine => {
  let coroutine = pool.pop();
  if (!coroutine) {
    const allocations = { heap: undefined, handle: 0, inner: undefined, stackRecords: undefined };
    coroutine = { entry, allocations, activeInstance: undefined, resultType: undefined };
    finalizers.register(coroutine, allocations);
  }
  coroutine.entry = entry;
  coroutine.allocations.handle = 0;
  return coroutine;
};

export const endCoroutine = (coroutine: Coroutine): void => {
  const { entry, child } = coroutine;
  if (entry!.observer) entry!.observer.status = 'inactive';
  releaseAllocations(coroutine.allocations);
  coroutine.entry = coroutine.activeInstance = coroutine.resultType = undefined;
  coroutine.innerInstances &&= undefined;
  coroutine.stacks &&= undefined;
  coroutine.references &&= undefined;
  coroutine.settle &&= undefined;
  coroutine.parent &&= undefined;
  coroutine.child &&= undefined;
  if (pool.length < MAX_POOL_LENGTH) pool.push(coroutine);
  if (child) endCoroutine(child);
};
