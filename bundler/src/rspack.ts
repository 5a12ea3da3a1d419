// `wasm-suspend/rspack`
import type { RspackPluginInstance } from '@rspack/core';
import { plugin } from './plugin/index.js';
import type { PluginOptions } from './plugin/options.js';

export type { PluginOptions };

/** Transforms the wasm modules of a build. */
export default function wasmSuspend(options?: PluginOptions): RspackPluginInstance {
  return plugin.rspack(options);
}
