// Puts the shim on the globals. Nothing else in the package replaces one.
import { isAddedExport, isAddedImport } from './abi/names.js';
import { isTransformed } from './abi/metadata.js';
import { NativeInstance, defineValue, nativeExports, nativeImports } from './engine/intrinsics.js';
import { Suspender, Suspending, createInstantiators, promising } from './public-api.js';
import { getRuntime } from './shared-runtime.js';

/** Gives `target` the members of `source`, with the same attributes but unfrozen. */
const copyUnfrozen = <T extends object>(target: T, source: object): T => {
  for (const key of Reflect.ownKeys(source)) {
    const descriptor = Object.getOwnPropertyDescriptor(source, key)!;
    Reflect.defineProperty(target, key, { ...descriptor, configurable: true });
  }
  return target;
};

/** Replaces a member of `WebAssembly` and keeps its attributes. A frozen namespace is replaced whole. */
export const defineGlobal = (name: string, value: unknown): void => {
  if (defineValue(WebAssembly, name, value)) return;
  defineValue(globalThis, 'WebAssembly', copyUnfrozen({}, WebAssembly));
  if (!defineValue(WebAssembly, name, value)) {
    throw new TypeError("cannot replace the frozen global WebAssembly; import from 'wasm-suspend'");
  }
};

const hideAddedMembers = (): void => {
  if (Object.isFrozen(WebAssembly.Module)) {
    const Frozen = WebAssembly.Module;
    const Unfrozen = function (...args: unknown[]): unknown {
      return Reflect.construct(Frozen, args, new.target);
    };
    Unfrozen.prototype = Frozen.prototype;
    defineGlobal('Module', copyUnfrozen(Unfrozen, Frozen));
  }
  const methods = {
    imports(module: WebAssembly.Module): unknown {
      const items = nativeImports(module);
      return isTransformed(module) ? items.filter((item) => !isAddedImport(item.module)) : items;
    },
    exports(module: WebAssembly.Module): unknown {
      const items = nativeExports(module);
      return isTransformed(module) ? items.filter((item) => !isAddedExport(item.name)) : items;
    },
  };
  for (const entry of Object.entries(methods)) defineValue(WebAssembly.Module, ...entry);

  const { visibleExports } = getRuntime();
  const getNative = Object.getOwnPropertyDescriptor(NativeInstance.prototype, 'exports')!.get!;
  const accessor = {
    get exports(): unknown {
      return visibleExports.get(this) ?? getNative.call(this);
    },
  };
  const { get } = Object.getOwnPropertyDescriptor(accessor, 'exports')!;
  Reflect.defineProperty(NativeInstance.prototype, 'exports', { get });
};

/** Calling it again, from any copy of the package, does nothing. */
export const install = (): void => {
  if (!globalThis.WebAssembly || getRuntime().isInstalled) return;
  const { Instance, instantiate, instantiateStreaming } = createInstantiators(true);
  const { SuspendError } = getRuntime();
  const members = { Instance, instantiate, Suspending, SuspendError, promising };
  for (const entry of Object.entries(members)) defineGlobal(...entry);
  // Web IDL makes operations enumerable, and interfaces not.
  Object.defineProperty(WebAssembly, 'promising', { enumerable: true });
  if ('instantiateStreaming' in WebAssembly)
    defineGlobal('instantiateStreaming', instantiateStreaming);
  defineValue(Instance.prototype, 'constructor', Instance);
  defineValue(globalThis, 'Suspender', Suspender);
  hideAddedMembers();
  getRuntime().isInstalled = true;
};
