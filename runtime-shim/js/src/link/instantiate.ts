// The ways to instantiate. With `mirrorsNative` they behave as the engine's do, where the package's
// own are stricter and safer.
import { defaultCompanion } from '../abi/companion.js';
import { isTransformed, readMetadata, tryToList } from '../abi/metadata.js';
import { isModule } from '../engine/identity.js';
import {
  NativeInstance,
  isObject,
  nativeImports,
  nativeInstantiate,
} from '../engine/intrinsics.js';
import type { AnyFunction } from '../engine/intrinsics.js';
import { hasAliases } from './exports.js';
import { createImportObject, readImports } from './import-object.js';
import type { Fields, ImportValue, Linker } from './import-object.js';
import { createTransformedLinker } from './transformed.js';
import { createUntransformedLinker } from './untransformed.js';
import { createVersion1Linker } from './version-1.js';

/**
 * Gives the module to instantiate in place of an untransformed one, or that one itself. It may give
 * a promise unless `sync` is set.
 */
export type Substitute = (
  module: WebAssembly.Module,
  imports: ImportValue[],
  sync: boolean,
) => WebAssembly.Module | Promise<WebAssembly.Module>;

let substitute: Substitute | undefined;

/** For `wasm-suspend/auto`. */
export const setSubstitute = (hook: Substitute): void => {
  substitute = hook;
};

/** Returns the module to instantiate, and the import object to give it. */
const chooseModule = (
  module: WebAssembly.Module,
  imports: unknown,
  sync: boolean,
): [ReturnType<Substitute>, unknown] => {
  // An engine that will not list a module's imports can still instantiate it.
  const descriptors = substitute && !isTransformed(module) && tryToList(nativeImports, module);
  // The engine refuses what is no import object.
  if (!descriptors || !(isObject(imports) || (imports === undefined && !descriptors.length))) {
    return [module, imports];
  }
  const [values, replay] = readImports(imports as Fields, descriptors);
  const isComplete = values.length === descriptors.length;
  return [isComplete ? substitute!(module, values, sync) : module, replay];
};

const createLinker = (module: WebAssembly.Module, mirrorsNative: boolean): Linker => {
  if (!isTransformed(module)) return createUntransformedLinker(module, mirrorsNative);
  const metadata = readMetadata(module);
  const create = metadata.version === 1 ? createVersion1Linker : createTransformedLinker;
  return create(module, metadata, mirrorsNative);
};

const construct = (
  module: WebAssembly.Module,
  imports: unknown,
  linker: Linker,
  newTarget: unknown = NativeInstance,
): WebAssembly.Instance => {
  const args = [module, createImportObject(imports, linker)];
  const instance = Reflect.construct(NativeInstance, args, newTarget as AnyFunction);
  linker.finish(instance);
  return instance;
};

export const constructInstance = (
  mirrorsNative: boolean,
  args: unknown[],
  newTarget: unknown,
): WebAssembly.Instance => {
  const [given, givenImports] = args;
  if (!isModule(given)) return Reflect.construct(NativeInstance, args);
  const [module, imports] = chooseModule(given as WebAssembly.Module, givenImports, true);
  return construct(module, imports, createLinker(module, mirrorsNative), newTarget);
};

const instantiateModule = async (
  mirrorsNative: boolean,
  given: WebAssembly.Module,
  givenImports: unknown,
): Promise<WebAssembly.Instance> => {
  const [chosen, imports] = chooseModule(given, givenImports, false);
  const module = chosen === given ? given : await chosen;
  const linker = createLinker(module, mirrorsNative);
  // While aliases are being looked for, no other instance may fill a slot.
  if (linker.getAddedImports && (!defaultCompanion || hasAliases(defaultCompanion.aliases))) {
    return construct(module, imports, linker);
  }
  const instance = await nativeInstantiate(module, createImportObject(imports, linker));
  linker.finish(instance);
  return instance;
};

/** `compile` is called at once, and looks the compiler up late so that `auto` can see the bytes. */
const compileAndInstantiate = async (
  mirrorsNative: boolean,
  compile: () => Promise<WebAssembly.Module>,
  imports: unknown,
): Promise<WebAssembly.WebAssemblyInstantiatedSource> => {
  if (imports !== undefined && !isObject(imports)) {
    throw new TypeError(`the import object must be an object, not ${typeof imports}`);
  }
  const module = await compile();
  return { module, instance: await instantiateModule(mirrorsNative, module, imports) };
};

export const instantiate = (
  mirrorsNative: boolean,
  source: unknown,
  imports?: unknown,
  options?: object,
): Promise<unknown> =>
  isModule(source)
    ? instantiateModule(mirrorsNative, source as WebAssembly.Module, imports)
    : compileAndInstantiate(
        mirrorsNative,
        () => WebAssembly.compile(source as BufferSource, options),
        imports,
      );

export const instantiateStreaming = (
  mirrorsNative: boolean,
  source: Response | PromiseLike<Response>,
  imports?: unknown,
  options?: object,
): Promise<WebAssembly.WebAssemblyInstantiatedSource> =>
  compileAndInstantiate(
    mirrorsNative,
    () => WebAssembly.compileStreaming(source, options),
    imports,
  );
