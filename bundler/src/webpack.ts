// `wasm-suspend/webpack`
import type { WebpackPluginInstance } from 'webpack';
import { plugin } from './plugin/index.js';
import type { PluginOptions } from './plugin/options.js';

export type { PluginOptions };

/** Transforms the wasm modules of a build. */
export default function wasmSuspend(options?: PluginOptions): WebpackPluginInstance {
  return plugin.webpack(options);
}
