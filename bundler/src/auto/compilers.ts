// Replaces the ways to compile, so that a module which may need a transform keeps its source.
//
// The replacements are proxies, which have the names, lengths and properties of the originals.
// Every error comes from the engine, for the bytes that the caller gave.
import { defineGlobal, isTransformed, Module, NativeSuspending } from '#shim/internal.js';
import { settings } from './settings.js';
import {
  attachSource,
  embedSource,
  offerSpareCopy,
  type CompileOptions,
  type SourceMetadata,
} from './sources.js';
import { summarizeModule } from './summary.js';

export const nativeCompile = globalThis.WebAssembly?.compile;
const nativeCompileStreaming = globalThis.WebAssembly?.compileStreaming;
const getByteLength = Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, 'byteLength')!.get!;

/** Whether a `Suspending` import is a reason to transform a module. */
export function replacesNativeJspi(): boolean {
  return !NativeSuspending || settings.overridesNative;
}

export function patchCompilers(): void {
  if (settings.areCompilersPatched) return;
  settings.areCompilersPatched = true;

  const PatchedModule = new Proxy(WebAssembly.Module, {
    construct(target, [source, options], newTarget) {
      const construct = (bytes: unknown, compileOptions: unknown): WebAssembly.Module =>
        Reflect.construct(target, [bytes, compileOptions], newTarget);
      const candidate = selectCandidate(source, options);
      if (!candidate) return construct(source, options);
      const { bytes, metadata } = candidate;
      if (replacesNativeJspi()) {
        try {
          return construct(embedSource(bytes, metadata), metadata.compileOptions);
        } catch {
          // The source is invalid, or too large with its copy.
        }
      }
      const module = construct(bytes, metadata.compileOptions);
      return attachSource(module, new Uint8Array(bytes), metadata);
    },
  });
  Reflect.defineProperty(Module.prototype, 'constructor', { value: PatchedModule });
  defineGlobal('Module', PatchedModule);
  defineGlobal('compile', wrapFunction(nativeCompile, compile));
  if (nativeCompileStreaming) {
    defineGlobal('compileStreaming', wrapFunction(nativeCompileStreaming, compileStreaming));
  }
}

function wrapFunction(
  original: object,
  replacement: (source: never, options: CompileOptions) => unknown,
): object {
  return new Proxy(original, {
    apply: (_target, _this, [source, options]) => replacement(source as never, options),
  });
}

function compile(
  source: BufferSource,
  options: CompileOptions,
  url?: string,
): Promise<WebAssembly.Module> {
  try {
    const candidate = selectCandidate(source, options, url);
    return candidate ? compileCandidate(candidate) : nativeCompile(source, options);
  } catch (error) {
    return (async () => {
      throw error;
    })();
  }
}

async function compileCandidate({ bytes, metadata }: Candidate): Promise<WebAssembly.Module> {
  // The caller may change its buffer as soon as this function returns.
  const copy = replacesNativeJspi() ? embedSource(bytes, metadata) : new Uint8Array(bytes);
  if (copy.length > metadata.byteLength) {
    try {
      const module = await nativeCompile(copy, metadata.compileOptions);
      offerSpareCopy(module, copy.subarray(0, metadata.byteLength));
      return module;
    } catch {
      // The source is invalid, or too large with its copy.
    }
  }
  const original = copy.subarray(0, metadata.byteLength);
  return attachSource(await nativeCompile(original, metadata.compileOptions), original, metadata);
}

async function compileStreaming(
  source: Response | PromiseLike<Response>,
  options: CompileOptions,
): Promise<WebAssembly.Module> {
  const response = await source;
  const clone = cloneResponse(response);
  if (!clone) return nativeCompileStreaming(response, options);
  try {
    // The engine checks the response, compiles during the download and uses its code cache.
    const compileOptions = copyCompileOptions(options);
    const module = await nativeCompileStreaming(response, compileOptions);
    if (isTransformed(module)) return module;
    const candidate = selectCandidate(await clone.arrayBuffer(), compileOptions, response.url);
    if (!candidate) return module;
    if (replacesNativeJspi()) return await compileCandidate(candidate);
    return attachSource(module, candidate.bytes, candidate.metadata);
  } finally {
    if (!clone.bodyUsed) clone.body?.cancel().catch(() => {});
  }
}

/** Returns `undefined` for what is no response, or one whose body has been read. */
function cloneResponse(response: Response): Response | undefined {
  try {
    return Response.prototype.clone.call(response);
  } catch {
    return undefined;
  }
}

/** A module that some imports would make it necessary to transform. */
interface Candidate {
  bytes: Uint8Array;
  metadata: SourceMetadata;
}

function selectCandidate(
  source: unknown,
  options: CompileOptions,
  url?: string,
): Candidate | undefined {
  const bytes = getBytes(source);
  const summary = bytes && summarizeModule(bytes);
  if (!bytes || !summary || summary.isProcessed) return undefined;
  if (!summary.importsFunction && !summary.receivesFunctions) return;
  if (settings.filter && !settings.filter({ bytes, url: url || undefined })) return undefined;
  const compileOptions = copyCompileOptions(options);
  return { bytes, metadata: { ...summary, byteLength: bytes.length, compileOptions } };
}

/** Returns `undefined` for what is no buffer source of any realm, or a detached one. */
function getBytes(source: unknown): Uint8Array | undefined {
  try {
    if (ArrayBuffer.isView(source)) {
      return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
    }
    return new Uint8Array(source as ArrayBuffer, 0, getByteLength.call(source));
  } catch {
    return undefined;
  }
}

/** Reads a WebIDL dictionary once: its members may be inherited, and a sequence is any iterable. */
function copyCompileOptions(options: CompileOptions): CompileOptions {
  if (Object(options) !== options) return options;
  const { builtins, importedStringConstants, ...others } = options!;
  const isSequence = Object(builtins) === builtins;
  return {
    ...others,
    builtins: isSequence ? Array.from(builtins!) : builtins,
    importedStringConstants,
  };
}
