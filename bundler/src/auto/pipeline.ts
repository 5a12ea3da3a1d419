// From a module's source to its compiled transform: the cache, else the transformer.
import { Module } from '#shim/internal.js';
import type { Options } from '../transformer/types.js';
import { readCache, readCacheSync, writeCache } from './cache/index.js';
import { nativeCompile } from './compilers.js';
import { runJob } from './job.js';
import type { TransformerLoader } from './loader.js';
import { settings } from './settings.js';
import type { Source } from './sources.js';
import { runJobOnWorker } from './thread.js';

export async function compileTransformed(
  source: Source,
  options: Options,
  loader: TransformerLoader,
): Promise<WebAssembly.Module> {
  const compile = (wasm: BufferSource): Promise<WebAssembly.Module> =>
    nativeCompile(wasm, source.compileOptions);
  const input = source.copyBytes();
  const query = { cache: settings.cache, bytes: input, options };
  const { address: cacheAddress, module } = await readCache(query, compile);
  if (module) return module;

  const job = { transformer: await loader.load(), input, options, cacheAddress };
  let wasm = await runJobOnWorker(job);
  if (!wasm) {
    wasm = runJob({ ...job, input: source.copyBytes() });
    if (cacheAddress) await writeCache(cacheAddress, wasm);
  }
  return compile(wasm);
}

export function compileTransformedSync(
  source: Source,
  options: Options,
  loader: TransformerLoader,
): WebAssembly.Module {
  const compile = (wasm: BufferSource): WebAssembly.Module =>
    new Module(wasm, source.compileOptions);
  const input = source.copyBytes();
  const query = { cache: settings.cache, bytes: input, options };
  const { address: cacheAddress, module } = readCacheSync(query, compile);
  if (module) return module;

  const wasm = runJob({ transformer: loader.loadSync(), input, options, cacheAddress });
  if (cacheAddress) void writeCache(cacheAddress, wasm);
  return compile(wasm);
}
