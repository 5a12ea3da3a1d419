// Notes what the engine offers. It is loaded before the polyfill.
/* global createGlobalObject */

globalThis.hadNativeJspi = 'Suspending' in WebAssembly;

if (globalThis.process) {
  globalThis.otherRealm = (await import('node:vm')).runInNewContext(
    '({ WebAssembly, Promise, Uint8Array })',
  );
} else if (globalThis.createGlobalObject) globalThis.otherRealm = createGlobalObject();
