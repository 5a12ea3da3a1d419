// Installs the shim on the globals, so that unchanged glue code runs a transformed module.
import type * as Shim from './index.js';
import { install } from './install.js';

declare global {
  var Suspender: typeof Shim.Suspender;
  type Suspender = Shim.Suspender;
  /* eslint-disable @typescript-eslint/no-namespace, @typescript-eslint/no-unsafe-function-type, no-var
    -- these follow the declarations in TypeScript's library */
  namespace WebAssembly {
    /** It extends `Function` only so that TypeScript's `Imports` accepts it. It cannot be called. */
    interface Suspending extends Function {
      readonly [Symbol.toStringTag]: 'WebAssembly.Suspending';
    }
    var Suspending: new (fn: ConstructorParameters<typeof Shim.Suspending>[0]) => Suspending;
    var promising: typeof Shim.promising;
    var SuspendError: typeof Shim.SuspendError;
    type SuspendError = Error;
  }
}

install();
