// One runtime serves a thread, however many copies of this package an app has bundled. The copy
// that loads first publishes its own, and the public API of every copy calls that one.
import { useCompanion } from './abi/companion.js';
import { SuspendError, createPromising, createSuspending } from './api/jspi.js';
import { wrapExport, wrapImport } from './api/suspender.js';
import { RUNTIME_KEY, defineValue, natives } from './engine/intrinsics.js';
import { visibleExports } from './link/exports.js';
import {
  constructInstance,
  instantiate,
  instantiateStreaming,
  setSubstitute,
} from './link/instantiate.js';
import { maySuspend, suspendingImports } from './runtime/registry.js';

const ownRuntime = {
  natives,
  SuspendError,
  createSuspending,
  createPromising,
  wrapImport,
  wrapExport,
  constructInstance,
  instantiate,
  instantiateStreaming,
  useCompanion,
  setSubstitute,
  maySuspend,
  suspendingImports,
  visibleExports,
  isInstalled: false,
};

export const getRuntime = (): typeof ownRuntime => {
  if (!(RUNTIME_KEY in WebAssembly)) defineValue(WebAssembly, RUNTIME_KEY, ownRuntime);
  // A frozen namespace takes no member.
  return Reflect.get(WebAssembly, RUNTIME_KEY) ?? ownRuntime;
};
