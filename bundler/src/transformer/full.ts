// The build that also has DWARF and the command, for hosts that have files.
import { readFileSync } from 'node:fs';

let module: WebAssembly.Module | undefined;

/** Reads and compiles it on first use. */
export function getFullBuild(): WebAssembly.Module {
  return (module ??= new WebAssembly.Module(readFileSync(new URL('./full.wasm', import.meta.url))));
}

/** Loads DWARF support, which a browser needs before it transforms a module that has DWARF. */
export async function loadDwarf(): Promise<void> {
  getFullBuild();
}
