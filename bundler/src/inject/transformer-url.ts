// The plugins rewrite this reference where the bundler would not emit the file.

export function getTransformerUrl(): URL {
  return new URL('../transformer/small.wasm', import.meta.url);
}
