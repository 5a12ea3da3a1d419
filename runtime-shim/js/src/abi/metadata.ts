// Reads what a transformed module says about itself. See docs/interface.md.
import { LinkError, Module, nativeExports, nativeImports } from '../engine/intrinsics.js';
import { decodeUtf8 } from '../engine/text.js';
import type { ValueTypes } from '../engine/values.js';
import { INTERFACE_VERSION, isAddedExport, isAddedImport } from './names.js';

const SECTION = 'wasm-suspend';

export interface Metadata {
  version: number;
  types: [params: ValueTypes, results: ValueTypes, resultGetter: number][];
  imports: ([module: string, name: string, type: number, instrumented: boolean] | null)[];
  escaping: [type: number, count: number][];
  indexShifts?: [firstFunction: number, shift: number][];
  exportCount: number;
  excluded?: Record<number, string>;
  hostStack?: boolean;
  frames?: number[];
}

/** JavaScriptCore refuses to describe imports and exports that have typed references. */
export const tryToList = <T>(
  list: (module: WebAssembly.Module) => T[],
  module: WebAssembly.Module,
): T[] | undefined => {
  try {
    return list(module);
  } catch {
    return undefined;
  }
};

export const isTransformed = (module: WebAssembly.Module): boolean =>
  Module.customSections(module, SECTION).length > 0 ||
  !!tryToList(nativeImports, module)?.some((item) => isAddedImport(item.module));

export const createChangedError = (evidence: string): Error =>
  new LinkError(
    `the module was changed after the transform: ${evidence}; ` +
      'run optimizers, minifiers and strippers before transforming',
  );

export const readSection = (module: WebAssembly.Module, name: string): Uint8Array<ArrayBuffer> => {
  const [bytes] = Module.customSections(module, name);
  if (!bytes) throw createChangedError(`section ${name} was stripped`);
  return new Uint8Array(bytes);
};

const cache = new WeakMap<WebAssembly.Module, Metadata>();

export const readMetadata = (module: WebAssembly.Module): Metadata => {
  if (cache.has(module)) return cache.get(module)!;
  const metadata: Metadata = JSON.parse(decodeUtf8(readSection(module, SECTION)));
  const { version, exportCount } = metadata;
  if (version > INTERFACE_VERSION) {
    throw new LinkError(
      `the module uses interface version ${version}, but this package supports versions 1 to ` +
        `${INTERFACE_VERSION}; install a newer wasm-suspend`,
    );
  }
  const added = tryToList(nativeExports, module)?.filter(({ name }) => isAddedExport(name));
  if (added && added.length < (exportCount ?? 1)) {
    throw createChangedError('exports named ~s.* were removed or renamed');
  }
  if (tryToList(nativeImports, module)?.every((item) => !isAddedImport(item.module))) {
    throw createChangedError('its import modules were renamed');
  }
  cache.set(module, metadata);
  return metadata;
};
