// `wasm-suspend/engine`
import { NativeSuspending } from '#shim/internal.js';

/** Whether the engine has JSPI of its own, whether or not the polyfill is installed. */
export const native: boolean = NativeSuspending !== undefined;
