// The build that has the transformer alone.
import embedded from './embedded.js';

let bytes: Uint8Array<ArrayBuffer> | undefined;
let module: WebAssembly.Module | undefined;

/** Decodes its binary on first use. */
export function decodeTransformer(): Uint8Array<ArrayBuffer> {
  if (!bytes) {
    bytes = new Uint8Array(embedded.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = embedded.charCodeAt(index);
  }
  return bytes;
}

/** Compiles it on first use. */
export function getSmallBuild(): WebAssembly.Module {
  return (module ??= new WebAssembly.Module(decodeTransformer()));
}
