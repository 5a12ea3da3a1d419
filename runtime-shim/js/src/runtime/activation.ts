// The state of the activation in progress.
//
// Whenever user code runs, either a barrier is set or `running` is not. Unsetting `running` is how
// a suspending host function makes itself a barrier, which saves two calls into wasm.
import type { Coroutine, InstanceState } from './types.js';

interface Activation {
  /** The coroutine whose wasm code is innermost. */
  running: Coroutine | undefined;

  // Set only while unwinding.

  /** The coroutine to suspend, with those that run inside it. */
  target: Coroutine | undefined;
  awaited: Promise<unknown> | undefined;
  /** The instance that is saving frames, if the unwinding has left the active one. */
  unwinding: InstanceState | undefined;

  /** What `resume_value` returns or throws. */
  resumeValue: unknown;
  resumeThrows: boolean;
}

export const activation: Activation = {
  running: undefined,
  target: undefined,
  awaited: undefined,
  unwinding: undefined,
  resumeValue: undefined,
  resumeThrows: false,
};

/** Suspends `coroutine` until `promise` settles, once the current host function returns. */
export const requestSuspension = (coroutine: Coroutine, promise: Promise<unknown>): void => {
  activation.target = coroutine;
  activation.awaited = promise;
};

export const clearSuspension = (): void => {
  activation.target = activation.awaited = undefined;
};
