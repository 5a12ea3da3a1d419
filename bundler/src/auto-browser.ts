// `wasm-suspend/auto` in browsers, where an engine with JSPI should not download the transformer.
//
// The conditions `development` and `production` select this file. The bundlers that set one are
// those that emit the target of `new URL`, which a synchronous instantiation needs.

// This import also declares the polyfill's types.
import '#shim/polyfill.js';
import { installAuto } from './auto/install.js';
import { createUrlLoader } from './auto/loader.js';
import { native } from './engine.js';

export { configureAuto, type AutoOptions, type ModuleSource } from './auto/settings.js';

// This serves an instantiation that cannot wait for the chunk, and a thread without `import()`.
const urlLoader = createUrlLoader(() => new URL('./transformer/small.wasm', import.meta.url));
let decodeTransformer: (() => Uint8Array<ArrayBuffer>) | undefined;

async function importChunk(): Promise<() => Uint8Array<ArrayBuffer>> {
  return (decodeTransformer ??= (await import('./transformer/small.js')).decodeTransformer);
}

installAuto({
  load: () => importChunk().then((decode) => decode(), urlLoader.load),
  loadSync: () => (decodeTransformer ?? urlLoader.loadSync)(),
});
// A failure is reported by the instantiation that needs the transformer, if there is one.
if (!native) importChunk().catch(() => {});
