// Reaches Node's modules without an import, so that one bundle runs on every host.

interface NodeModules {
  crypto: typeof import('node:crypto');
  fs: typeof import('node:fs');
  os: typeof import('node:os');
  path: typeof import('node:path');
  url: typeof import('node:url');
  worker_threads: typeof import('node:worker_threads');
}

/** Returns `undefined` on a host that lacks Node's modules. */
export function getNodeModule<Name extends keyof NodeModules>(
  name: Name,
): NodeModules[Name] | undefined {
  return globalThis.process?.getBuiltinModule?.(`node:${name}`) as NodeModules[Name] | undefined;
}

/** The engine's `Promise`, also where a library has replaced the global. */
export const NativePromise = (async () => {})().constructor as PromiseConstructor;
