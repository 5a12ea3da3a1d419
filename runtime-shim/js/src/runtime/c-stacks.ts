// Tells each C stack when a coroutine that uses it runs. The policy is in the companion; see
// "C stacks" in docs/interface.md.
import { HOST, IDLE } from '../abi/barriers.js';
import { createTrap, getBarrier, swapBarrier } from '../abi/companion.js';
import type { CStack, Coroutine } from './types.js';

// The `mode` of `enter_stack`.
export const RESUME = 0;
const START = 1;
const START_NESTED = 2;

const OVERWRITTEN =
  'the C stack of this call was overwritten by an overlapping call; run one call at a time, ' +
  'or transform with --stack-size BYTES (and --stack-allocator FUNCTION) to give each its own';

/** How many of each running coroutine's stacks it has entered, if that is not all. */
let enteredCount = Infinity;

const enterStack = (coroutine: Coroutine, index: number, mode: number): void => {
  const stack = coroutine.stacks![index];
  const use = ((coroutine.allocations.stackRecords ??= [])[index] ??= {
    release: stack.release,
    record: 0,
  });
  try {
    use.record = stack.enter(use.record, mode);
    if (use.record >= 0) return;
    use.record = stack.leave(~use.record, 0);
    throw createTrap(OVERWRITTEN);
  } catch (error) {
    enteredCount = index;
    throw error;
  }
};

/** If this throws, `leaveStacks` must be the next call. */
export const enterStacks = (coroutine: Coroutine, starts: boolean): void => {
  const mode = !starts ? RESUME : getBarrier() === IDLE ? START : START_NESTED;
  for (let index = 0; index < coroutine.stacks!.length; index++) enterStack(coroutine, index, mode);
};

export const leaveStacks = (coroutine: Coroutine, finished: boolean): void => {
  const count = Math.min(enteredCount, coroutine.stacks!.length);
  // The frames of a coroutine that could not be resumed are dead, and are released with its records.
  const flag = +(finished && enteredCount === Infinity);
  enteredCount = Infinity;
  for (let index = count; index--;) {
    const use = coroutine.allocations.stackRecords![index];
    use.record = coroutine.stacks![index].leave(use.record, flag);
  }
};

/** Has the running coroutine use the stacks of an instance that it is about to call indirectly. */
export const joinStacks = (coroutine: Coroutine, stacks: CStack[]): void => {
  for (const stack of stacks) {
    if (coroutine.stacks?.includes(stack)) continue;
    const before = coroutine.stacks;
    coroutine.stacks = [...(before ?? []), stack];
    const barrier = swapBarrier(HOST);
    try {
      enterStack(coroutine, coroutine.stacks.length - 1, START);
    } catch (error) {
      coroutine.stacks = before;
      coroutine.allocations.stackRecords!.pop();
      enteredCount = Infinity;
      throw error;
    } finally {
      swapBarrier(barrier);
    }
  }
};
