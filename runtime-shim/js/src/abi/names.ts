// The names that the transformer adds to a module. See docs/interface.md.

export const INTERFACE_VERSION = 2;

export const EXPORT_PREFIX = '~s.';

export const isAddedImport = (module: string): boolean =>
  module === '~s' || module.startsWith('wasm-suspend/');

export const isAddedExport = (name: string): boolean => name.startsWith(EXPORT_PREFIX);

/** An instance's added exports, without their prefix. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- functions, globals, tags and tables
export type AddedExports = Record<string, any>;
