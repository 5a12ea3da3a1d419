// Keeps each module's bytes until it is instantiated, which is when its imports are known.
//
// Where modules will be transformed, the bytes go in a custom section of the module itself, so
// that they follow it to other threads. Elsewhere the module stays as the engine compiled it.
import { Module } from '#shim/internal.js';
import { decodeUtf8, encodeUtf8 } from '../transformer/utf8.js';
import type { ModuleSummary } from './summary.js';

export type CompileOptions = WebAssembly.WebAssemblyCompileOptions | undefined;

export interface SourceMetadata extends ModuleSummary {
  byteLength: number;
  compileOptions: CompileOptions;
}

/** What a module was compiled from. */
export interface Source extends SourceMetadata {
  /** Returns a copy that nothing else uses, which the caller may transfer. */
  copyBytes(): Uint8Array<ArrayBuffer>;
}

const BYTES_SECTION = 'wasm-suspend.source';
const METADATA_SECTION = 'wasm-suspend.source-metadata';

/** The copy of the package that patched the compilers may be another one. */
const sourcesKey = Symbol.for('wasm-suspend.sources');
const sources: WeakMap<WebAssembly.Module, Source> =
  Reflect.get(globalThis, sourcesKey) ?? new WeakMap();
Reflect.defineProperty(globalThis, sourcesKey, { value: sources });

const spareCopies = new WeakMap<WebAssembly.Module, WeakRef<Uint8Array<ArrayBuffer>>>();

export function getSource(module: WebAssembly.Module): Source | undefined {
  const [json] = Module.customSections(module, METADATA_SECTION);
  if (!json) return sources.get(module);
  return {
    ...(JSON.parse(decodeUtf8(new Uint8Array(json))) as SourceMetadata),
    copyBytes() {
      const spare = spareCopies.get(module)?.deref();
      spareCopies.delete(module);
      return spare ?? new Uint8Array(Module.customSections(module, BYTES_SECTION)[0]);
    },
  };
}

/** Spares an instantiation that follows the compilation at once a copy of the section. */
export function offerSpareCopy(module: WebAssembly.Module, bytes: Uint8Array<ArrayBuffer>): void {
  spareCopies.set(module, new WeakRef(bytes));
}

/** Keeps `bytes` for this thread, as long as `module` lives. */
export function attachSource(
  module: WebAssembly.Module,
  bytes: Uint8Array,
  metadata: SourceMetadata,
): WebAssembly.Module {
  sources.set(module, { ...metadata, copyBytes: () => new Uint8Array(bytes) });
  return module;
}

/** Returns `bytes` followed by the sections that `getSource` reads. */
export function embedSource(bytes: Uint8Array, metadata: SourceMetadata): Uint8Array<ArrayBuffer> {
  const parts = [
    bytes,
    ...encodeSection(METADATA_SECTION, encodeUtf8(JSON.stringify(metadata))),
    ...encodeSection(BYTES_SECTION, bytes),
  ];
  const output = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((offset, part) => (output.set(part, offset), offset + part.length), 0);
  return output;
}

function encodeSection(name: string, contents: Uint8Array): Uint8Array[] {
  const size = 1 + name.length + contents.length;
  const paddedSize = [0, 7, 14, 21].map((shift) => (size >>> shift) | 0x80).concat(size >>> 28);
  return [Uint8Array.of(0, ...paddedSize, name.length), encodeUtf8(name), contents];
}
