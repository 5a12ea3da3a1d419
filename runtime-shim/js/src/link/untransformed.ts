// Links a module that was not transformed. It suspends natively or not at all, unless all that it
// does is to make a wasm function of its import, as for Emscripten's `addFunction`.
import { SUSPENDING, TRANSFORM_REMEDY } from '../abi/barriers.js';
import { defaultCompanion } from '../abi/companion.js';
import { tryToList } from '../abi/metadata.js';
import { SuspendError } from '../api/jspi.js';
import { isWasmFunction } from '../engine/identity.js';
import {
  LinkError,
  NativeInstance,
  NativeSuspending,
  nativeExports,
  nativeImports,
  type AnyFunction,
} from '../engine/intrinsics.js';
import { observeExceptions } from '../runtime/exceptions.js';
import { createHostFunction } from '../runtime/host-function.js';
import { callbacks, entryPoints, standIns, suspendingImports } from '../runtime/registry.js';
import type { SuspendingImport } from '../runtime/types.js';
import { createLazyObject, type Linker } from './import-object.js';

const getOnlyExport = ({ exports }: WebAssembly.Instance): AnyFunction =>
  Object.values(exports)[0] as AnyFunction;

/** The export of a module that has one import and one export. */
const instantiateWith = (module: WebAssembly.Module, fn: AnyFunction): AnyFunction =>
  getOnlyExport(
    new NativeInstance(
      module,
      createLazyObject(() => createLazyObject(() => fn)),
    ),
  );

const hasOneFunctionEach = (module: WebAssembly.Module): boolean =>
  [tryToList(nativeImports, module), tryToList(nativeExports, module)].every(
    (items) => items?.length === 1 && items[0].kind === 'function',
  );

/** What to import for `suspending`, if `module` does nothing but re-export it. */
const createReexportable = (
  module: WebAssembly.Module,
  suspending: SuspendingImport,
): AnyFunction | undefined => {
  // Its type is unknown. But `false` converts to every number type, and an instance whose import
  // returns a chosen value converts that value exactly.
  let result: unknown = false;
  const echo = instantiateWith(module, () => result);
  // A wasm function's name is its index, or in JavaScriptCore empty for an import.
  if (+echo.name !== 0) return undefined;
  const convert = (value: unknown): unknown => {
    result = value;
    return echo(...Array(echo.length).fill(false));
  };
  // JavaScriptCore's `echo` converts nothing, so the value may be anything.
  const toArgument = (value: unknown): number => {
    try {
      return (value as number) | 0;
    } catch {
      return 0;
    }
  };
  const resultType = { convert, toArgument, getDummy: () => false, fitsArgument: false };
  return createHostFunction(suspending, resultType);
};

export const createUntransformedLinker = (
  module: WebAssembly.Module,
  mirrorsNative: boolean,
): Linker => {
  let isSmall: boolean | undefined;
  let reexportable: AnyFunction | undefined;
  let suspendsNatively = false;
  let isCallback = false;
  return {
    supplyImport(from, name, value) {
      const suspending = suspendingImports.get(value as object);
      if (!suspending && (typeof value !== 'function' || !defaultCompanion)) return value;
      isSmall ??= hasOneFunctionEach(module);
      if (!suspending) {
        // A transformed instance may call it through a table, and suspend while handling its error.
        isCallback = isSmall && !isWasmFunction(value);
        return isCallback ? observeExceptions(value as AnyFunction) : value;
      }
      reexportable = isSmall ? createReexportable(module, suspending) : undefined;
      suspendsNatively = !!(suspending.isStandard && NativeSuspending);
      if (suspendsNatively) return value;
      if (reexportable) return reexportable;
      const message = `import ${from}.${name} of an untransformed module may suspend; ${TRANSFORM_REMEDY}`;
      // Glue that finds `Suspending` on the globals uses it, even if it never means to suspend.
      if (!(mirrorsNative && suspending.isStandard)) throw new LinkError(message);
      return () => {
        throw new SuspendError(message);
      };
    },
    finish(instance) {
      if (isCallback) callbacks.add(getOnlyExport(instance));
      if (!reexportable) return;
      const exported = getOnlyExport(instance);
      const fn = suspendsNatively ? instantiateWith(module, reexportable) : exported;
      entryPoints.set(fn, { kind: SUSPENDING });
      if (suspendsNatively) standIns.set(exported, fn);
    },
  };
};
