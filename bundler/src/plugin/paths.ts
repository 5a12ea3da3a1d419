// File paths and module ids.
import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { hasModuleHeader } from '../auto/summary.js';

/** The ids of scripts, and of components that hold scripts. */
export const scriptIds = /\.([cm]?[jt]sx?|vue|svelte|astro)(\?.*)?$/;

/** The names of scripts that an engine runs without a build. */
export const plainScriptNames = /\.[cm]?js$/;

/** Names that spare a look at a file's bytes. */
export const textFileNames = /^\0|\.([cm]?[jt]sx?|css|json|html|vue|svelte|astro|map)$/;

/** The built package: the shim's files, with the rest in `bundler`. */
export const distDirectory = fileURLToPath(new URL('../..', import.meta.url));

/** Splits a module id or a specifier into its path and its query. */
export function splitQuery(id: string): [path: string, query: string] {
  const start = existsSync(id) ? -1 : id.search(/(?<=\.wasm)[?#]|\?[^/]*$/);
  return start < 0 ? [id, ''] : [id.slice(0, start), id.slice(start)];
}

/** Bundlers follow links, and package managers make them, so patterns must follow them too. */
export function getRealPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolve(path);
}

export function toPosixPath(path: string): string {
  return path.replaceAll(sep, '/');
}

/** The path of `file` from `directory`, if it is inside. */
export function getPathWithin(directory: string, file: string): string | undefined {
  const path = relative(directory, file);
  return path.split(sep)[0] === '..' || isAbsolute(path) ? undefined : toPosixPath(path);
}

/** Whether `file` belongs to this or another copy of the package. */
export function isPackageFile(file: string): boolean {
  if (toPosixPath(file).includes('/node_modules/wasm-suspend/dist/')) return true;
  return isAbsolute(file) && getPathWithin(distDirectory, file) !== undefined;
}

/** Whether `file` starts as a core module does, whatever its extension. */
export function isModuleFile(file: string): boolean {
  if (!isAbsolute(file) || textFileNames.test(file) || !existsSync(file)) return false;
  if (!statSync(file).isFile()) return false;
  const header = new Uint8Array(8);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  return hasModuleHeader(header);
}
