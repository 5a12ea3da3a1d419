// One load-time transform, as either thread runs it.
import { invokeTransform } from '../transformer/invoke.js';
import type { ErrorKind, Options } from '../transformer/types.js';
import type { CacheAddress } from './cache/index.js';

export interface Job {
  /** The transformer's binary. */
  transformer: Uint8Array<ArrayBuffer>;
  input: Uint8Array<ArrayBuffer>;
  options: Options;
  cacheAddress: CacheAddress | undefined;
}

/** What the worker posts for a job. An error's class and `kind` would not survive cloning. */
export type JobReply =
  | { wasm: Uint8Array<ArrayBuffer> }
  | { wasm?: undefined; kind: ErrorKind | undefined; message: string };

/** The engine's constructor, which keeps no copy of the transformer. */
const Module = globalThis.WebAssembly?.Module;
let build: WebAssembly.Module | undefined;

/** Drops DWARF, which this build of the transformer cannot relocate. */
export function runJob({ transformer, input, options }: Job): Uint8Array<ArrayBuffer> {
  return invokeTransform((build ??= new Module(transformer)), input, options, true)!.wasm;
}
