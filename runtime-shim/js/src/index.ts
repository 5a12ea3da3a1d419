import { createInstantiators } from './public-api.js';
import { getRuntime } from './shared-runtime.js';

export { Suspender, Suspending, promising, useCompanion, type Imports } from './public-api.js';

/** What a `Suspending` import throws where it cannot suspend. */
export const SuspendError = getRuntime().SuspendError;
export type SuspendError = Error;

/** As in `WebAssembly`. These also protect a C stack whose pointer the host could set. */
export const { Instance, instantiate, instantiateStreaming } = createInstantiators(false);
