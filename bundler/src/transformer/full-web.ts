// Replaces full.ts on hosts that can only fetch.

let module: WebAssembly.Module | undefined;

export function getFullBuild(): WebAssembly.Module {
  if (module) return module;
  throw new Error('the module has DWARF; call `await loadDwarf()` first, or strip it');
}

export async function loadDwarf(): Promise<void> {
  if (module) return;
  const response = await fetch(new URL('./full.wasm', import.meta.url));
  if (!response.ok) throw new Error(`cannot fetch ${response.url}: status ${response.status}`);
  module = await WebAssembly.compile(await response.arrayBuffer());
}
