// The classes and functions that users see, with the names, lengths and attributes of the standard.
import {
  NativeInstance,
  NativeSuspending,
  defineValue,
  type AnyFunction,
} from './engine/intrinsics.js';
import type { Observer } from './runtime/types.js';
import { getRuntime } from './shared-runtime.js';

/** Marks a function import whose result wasm waits for, as if by `await`. */
export class Suspending {
  declare readonly [Symbol.toStringTag]: 'WebAssembly.Suspending';

  constructor(fn: AnyFunction) {
    return getRuntime().createSuspending(fn, new.target.prototype) as Suspending;
  }

  static {
    const tag = { value: 'WebAssembly.Suspending', configurable: true };
    Object.defineProperty(this.prototype, Symbol.toStringTag, tag);
    // Code that kept the engine's class recognises these too.
    if (NativeSuspending) Object.setPrototypeOf(this.prototype, NativeSuspending.prototype);
  }
}

/** Wraps an exported wasm function so that it may suspend, and returns a promise of its result. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as for any wasm export
export const promising = (fn: unknown): ((...args: unknown[]) => Promise<any>) =>
  getRuntime().createPromising(fn);

/** Serves one computation at a time, however many wrappers it has made. */
export class Suspender {
  readonly #state: Observer = { status: 'inactive' };

  /** Wraps an import, so that a promise which it returns suspends this Suspender's computation. */
  suspendOnReturnedPromise(fn: AnyFunction): AnyFunction {
    return getRuntime().wrapImport(this.#state, fn);
  }

  /** Wraps an export, so that it returns a promise if it suspends, and else its plain result. */
  returnPromiseOnSuspend(fn: unknown): AnyFunction {
    return getRuntime().wrapExport(this.#state, fn);
  }
}

/**
 * Hands over the module that `wasm-suspend --companion FILE` writes, for hosts that may not compile
 * at run time. Call it before instantiating a transformed module; later it has no effect.
 */
export const useCompanion = (module: WebAssembly.Module): void => getRuntime().useCompanion(module);

/** An import object, which may hold `Suspending`s. */
export type Imports = Record<string, Record<string, WebAssembly.ImportValue | Suspending>>;

/** The types of a module's exports are not static, so they are usable without a cast. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as for the result of `promising`
type UntypedInstance = { readonly exports: Record<string, any> };

type Instantiated = { module: WebAssembly.Module; instance: UntypedInstance };

export interface Instantiators {
  Instance: {
    prototype: WebAssembly.Instance;
    new (module: WebAssembly.Module, imports?: Imports): UntypedInstance;
  };
  instantiate: {
    (bytes: BufferSource, imports?: Imports, options?: object): Promise<Instantiated>;
    (module: WebAssembly.Module, imports?: Imports): Promise<UntypedInstance>;
  };
  instantiateStreaming(
    source: Response | PromiseLike<Response>,
    imports?: Imports,
    options?: object,
  ): Promise<Instantiated>;
}

type OptionalArguments = [imports?: Imports, options?: object];

export const createInstantiators = (mirrorsNative: boolean): Instantiators =>
  ({
    Instance: new Proxy(NativeInstance, {
      construct: (_, args, newTarget) =>
        getRuntime().constructInstance(mirrorsNative, args, newTarget),
    }),
    instantiate: (source: unknown, ...rest: OptionalArguments) =>
      getRuntime().instantiate(mirrorsNative, source, ...rest),
    instantiateStreaming: (source: Response | PromiseLike<Response>, ...rest: OptionalArguments) =>
      getRuntime().instantiateStreaming(mirrorsNative, source, ...rest),
  }) as Instantiators;

// A minifier renames bindings, and with them their functions.
for (const [name, value] of Object.entries({ Suspending, promising, Suspender })) {
  defineValue(value, 'name', name);
}
