// What `bundler/` needs from the shim. It is no part of the public API.
import type { Substitute } from './link/instantiate.js';
import { getRuntime } from './shared-runtime.js';

export { isTransformed } from './abi/metadata.js';
export { isModule } from './engine/identity.js';
export { Module, NativeSuspending, nativeExports, nativeImports } from './engine/intrinsics.js';
export { defineGlobal, install } from './install.js';

export const setSubstitute = (hook: Substitute): void => getRuntime().setSubstitute(hook);

/** Whether a suspension can start in `value` or pass through it. */
export const maySuspend = (value: unknown): boolean => getRuntime().maySuspend(value);

/** Whether `value` is a suspending import that native JSPI cannot serve. */
export const isSuspenderWrapper = (value: unknown): boolean => {
  const suspending = getRuntime().suspendingImports.get(value as object);
  return !!suspending && !suspending.isStandard;
};
