// Stands between the engine and an import object, whose getters and proxies see the same reads.
import { createChangedError } from '../abi/metadata.js';
import { isAddedImport } from '../abi/names.js';
import { isObject } from '../engine/intrinsics.js';

/** An import object, or the part of one for a module name. */
export type Fields = Record<string, unknown>;

/** Links one instance. */
export interface Linker {
  /** The imports that the transformation added. The engine asks for them after the others. */
  getAddedImports?(): Fields;
  /** What the engine is to get for an import. It asks in the order of the module's imports. */
  supplyImport(module: string, name: string, value: unknown): unknown;
  finish(instance: WebAssembly.Instance): void;
}

export type ImportValue = WebAssembly.ModuleImportDescriptor & { value: unknown };

export const createLazyObject = (get: (name: string) => unknown): WebAssembly.Imports =>
  new Proxy({}, { get: (_, name) => get(name as string) });

/** What is no object is left for the engine to refuse. */
export const createImportObject = (given: unknown, linker: Linker): WebAssembly.Imports => {
  if (!isObject(given) && (given !== undefined || !linker.getAddedImports)) return given as never;
  return createLazyObject((module) => {
    if (linker.getAddedImports && isAddedImport(module)) {
      const added = linker.getAddedImports();
      return createLazyObject((name) => {
        if (Object.hasOwn(added, name)) return added[name];
        throw createChangedError(`it imports ${module}.${name}, which the transformer did not add`);
      });
    }
    const fields = (given as Fields | undefined)?.[module];
    if (!isObject(fields)) return fields;
    return createLazyObject((name) => linker.supplyImport(module, name, (fields as Fields)[name]));
  });
};

/**
 * Reads `given` now, as the engine would for `descriptors`. Returns the values, and an import object
 * that gives the same ones later.
 */
export const readImports = (
  given: Fields,
  descriptors: WebAssembly.ModuleImportDescriptor[],
): [values: ImportValue[], replay: WebAssembly.Imports] => {
  const values: ImportValue[] = [];
  let invalidFields: unknown;
  for (const descriptor of descriptors) {
    const fields = given[descriptor.module];
    if (!isObject(fields)) {
      invalidFields = fields;
      break;
    }
    values.push({ ...descriptor, value: (fields as Fields)[descriptor.name] });
  }
  let next = 0;
  const replay = createLazyObject(() =>
    next < values.length ? createLazyObject(() => values[next++].value) : invalidFields,
  );
  return [values, replay];
};
