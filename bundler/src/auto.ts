// `wasm-suspend/auto/sync`, and `wasm-suspend/auto` by default: the transformer is imported
// statically.

// This import also declares the polyfill's types.
import '#shim/polyfill.js';
import { installAuto } from './auto/install.js';
import { decodeTransformer } from './transformer/small.js';

export { configureAuto, type AutoOptions, type ModuleSource } from './auto/settings.js';

installAuto({ load: async () => decodeTransformer(), loadSync: decodeTransformer });
