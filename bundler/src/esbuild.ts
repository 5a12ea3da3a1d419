// `wasm-suspend/esbuild`
import type { Plugin } from 'esbuild';
import { plugin } from './plugin/index.js';
import type { PluginOptions } from './plugin/options.js';

export type { PluginOptions };

/** Transforms the wasm modules of a build. */
export default function wasmSuspend(options?: PluginOptions): Plugin {
  return plugin.esbuild(options);
}
