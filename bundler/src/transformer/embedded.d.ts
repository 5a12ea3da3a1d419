/** The transformer's wasm, a character for each byte. `build-wasm.mjs` writes this module. */
declare const embedded: string;
export default embedded;
