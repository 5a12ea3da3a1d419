/** The SHA-256 of the transformer's wasm, for cache keys. `build-wasm.mjs` writes this module. */
declare const transformerDigest: string;
export default transformerDigest;
