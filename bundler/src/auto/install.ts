// Transforms a module when it is instantiated, for the imports that it is given.
import { install, maySuspend, NativeSuspending, setSubstitute } from '#shim/internal.js';
import type { Options } from '../transformer/types.js';
import { patchCompilers, replacesNativeJspi } from './compilers.js';
import type { TransformerLoader } from './loader.js';
import { compileTransformed, compileTransformedSync } from './pipeline.js';
import { settings, type Settings } from './settings.js';
import { getSource, type Source } from './sources.js';

type Policy = Pick<Settings, 'overridesNative' | 'maxSpeculativeSize'>;
type Import = WebAssembly.ModuleImportDescriptor & { value: unknown };
type Version = WebAssembly.Module | Promise<WebAssembly.Module>;

/** A module that is valid only with multiple memories, where frames are quicker to reach. */
const TWO_MEMORIES = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0);

/** The transforms of each module, by their options. */
const versionsByModule = new WeakMap<WebAssembly.Module, Map<string, Version>>();

/** If several entry points install themselves, a module that any of them selects is transformed. */
export function installAuto(
  loader: TransformerLoader,
  policy: Policy = { overridesNative: false, maxSpeculativeSize: Infinity },
): void {
  // A browser can have wasm disabled, and the rest of the app must still run there.
  if (!globalThis.WebAssembly) return;
  settings.overridesNative ||= policy.overridesNative;
  settings.maxSpeculativeSize = Math.max(settings.maxSpeculativeSize, policy.maxSpeculativeSize);
  install();
  patchCompilers();

  setSubstitute((module, imports, isSync) => {
    // A module without a source is filtered out, or older than `auto`. The shim reports it if a
    // suspension reaches it.
    const source = getSource(module);
    if (!source) return module;
    const suspending = imports.filter(
      ({ kind, value }) => kind === 'function' && maySuspend(value),
    );
    const isRequired = suspending.some((item) => !isServedNatively(item));
    if (!isRequired && !isTransformUseful(source, suspending)) return module;

    const options: Options = {
      imports: [],
      exactImports: suspending.map(({ module, name }) => [module, name]),
      openTables: true,
      multiMemory: WebAssembly.validate(TWO_MEMORIES),
    };
    const key = JSON.stringify(options);
    const versions = versionsByModule.get(module) ?? new Map<string, Version>();
    versionsByModule.set(module, versions);
    const known = versions.get(key);
    if (known && !(isSync && 'then' in known)) return known;

    const remember = <Type extends Version>(version: Type): Type => {
      versions.set(key, version);
      return version;
    };
    // The original still serves a program that never suspends in it, or that suspends natively.
    const recover = (error: unknown): WebAssembly.Module => {
      versions.delete(key);
      if (isRequired) throw error;
      return remember(module);
    };
    if (!isSync)
      return remember(compileTransformed(source, options, loader).then(remember, recover));
    try {
      return remember(compileTransformedSync(source, options, loader));
    } catch (error) {
      return recover(error);
    }
  });
}

function isServedNatively({ value }: Import): boolean {
  return !!NativeSuspending && value instanceof NativeSuspending;
}

/** Whether a suspension can come to pass between this module and a transformed one. */
function isTransformUseful(source: Source, suspending: Import[]): boolean {
  if (!replacesNativeJspi()) return false;
  if (suspending.length > 0 || source.importsTable) return true;
  return source.receivesFunctions && source.byteLength <= settings.maxSpeculativeSize;
}
