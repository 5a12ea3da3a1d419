// The engine's own API, captured before a polyfill or a library replaces it.

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- wasm signatures are not static
export type AnyFunction = (...args: any[]) => any;

export type ErrorClass = new (message?: string, options?: ErrorOptions) => Error;

/** What only some engines have, and TypeScript's library may not describe. */
interface OptionalMembers {
  JSTag?: WebAssembly.Tag;
  Suspending?: new (fn: AnyFunction) => object;
  promising?: (fn: AnyFunction) => AnyFunction;
  SuspendError?: ErrorClass;
}

export type Natives = Omit<typeof WebAssembly, keyof OptionalMembers> &
  OptionalMembers &
  Pick<typeof WebAssembly.Module, 'imports' | 'exports'>;

/** The member of `WebAssembly` through which copies of this package share one runtime. */
export const RUNTIME_KEY = Symbol.for('wasm-suspend.runtime.2');

export const copyMembers = <T extends object>(source: T): T =>
  Object.create(Object.getPrototypeOf(source), Object.getOwnPropertyDescriptors(source));

/** An app that bundles the shim must still load where wasm is turned off, as in Lockdown Mode. */
const namespace = globalThis.WebAssembly ?? new Proxy({}, { get: () => class {} });

/** The runtime of another copy, whose polyfill may have replaced the members already. */
export const publishedRuntime: { natives: Natives; SuspendError: ErrorClass } | undefined =
  Object.getOwnPropertyDescriptor(namespace, RUNTIME_KEY)?.value;

export const natives: Natives =
  publishedRuntime?.natives ??
  Object.assign(globalThis.WebAssembly ? copyMembers(namespace) : namespace, {
    imports: namespace.Module.imports,
    exports: namespace.Module.exports,
  });

export const {
  Exception,
  Global,
  Instance: NativeInstance,
  JSTag,
  LinkError,
  Memory,
  Module,
  RuntimeError,
  Suspending: NativeSuspending,
  Table,
  Tag,
  exports: nativeExports,
  imports: nativeImports,
  instantiate: nativeInstantiate,
  promising: nativePromising,
} = natives;

/** The global of that name may be a library's, such as zone.js or Bluebird. */
export const NativePromise = (async (): Promise<void> => {})().constructor as PromiseConstructor;

export const isObject = (value: unknown): value is object => Object(value) === value;

/** Assignment fails where a frozen prototype has the property. */
export const defineValue = (target: object, key: PropertyKey, value: unknown): boolean =>
  Reflect.defineProperty(
    target,
    key,
    Object.hasOwn(target, key) ? { value } : { value, writable: true, configurable: true },
  );
