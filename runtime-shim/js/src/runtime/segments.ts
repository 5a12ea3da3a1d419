// The segments of a coroutine whose frames belong to several instances.
import { activation } from './activation.js';
import type { Coroutine, InstanceState } from './types.js';

/** Endless recursion between instances makes a segment at each level. */
const MAX_SEGMENT_COUNT = 65_536;

/** The segments that the unwinding in progress has committed, innermost first. */
const unwound: [instance: InstanceState, handle: number][] = [];

export const createOverflowError = (limit: string): Error =>
  new RangeError(`Maximum call stack size exceeded: a suspended call has more than ${limit}`);

/** The `switch_instance` import: the unwinding has reached `next`. */
export const switchInstance = (next: InstanceState): void => {
  const previous = activation.unwinding ?? activation.running!.activeInstance!;
  const handle = previous.commit();
  if (handle) unwound.push([previous, handle]);
  activation.unwinding = next;
};

/** Moves the segments of the unwinding that has just ended to the top of `coroutine`. */
export const pushUnwoundSegments = (coroutine: Coroutine): void => {
  activation.unwinding = undefined;
  const inner = (coroutine.allocations.inner ??= []);
  const instances = (coroutine.innerInstances ??= []);
  for (const [instance, handle] of unwound.splice(0).reverse()) {
    inner.push({ heap: instance.heap, handle });
    instances.push(instance);
  }
  if (inner.length > MAX_SEGMENT_COUNT) {
    throw createOverflowError(`${MAX_SEGMENT_COUNT} calls between instances`);
  }
};

export const popSegment = (coroutine: Coroutine): void => {
  const { heap, handle } = coroutine.allocations.inner!.pop()!;
  coroutine.innerInstances!.pop();
  heap!.release(handle);
};

/** Frees what a failed unwinding had saved. Returns the companion's code for the cause, or 0. */
export const discardUnwinding = (active: InstanceState | undefined): number => {
  const failed = activation.unwinding ?? active;
  activation.unwinding = undefined;
  for (const [{ heap }, handle] of unwound.splice(0)) heap.release(handle);
  failed?.reset();
  return failed?.heap.discard() ?? 0;
};

/** Passes the results of a frame in `source` to one in `destination`. Returns lane 0. */
export const copyLanes = (source: InstanceState, destination: InstanceState): number => {
  source.lanes.forEach((lane, index) => {
    const other = index > 0 && destination.lanes[index];
    if (lane && other) other.value = lane.value;
  });
  return source.lanes[0]!.value;
};
