// Shows users the exports of the original module, and registers the functions that can escape.
import type { Metadata } from '../abi/metadata.js';
import { EXPORT_PREFIX, isAddedExport, type AddedExports } from '../abi/names.js';
import { isTable, readSlots } from '../engine/identity.js';
import { defineValue } from '../engine/intrinsics.js';
import { deferRegistration, entryPoints } from '../runtime/registry.js';
import type { EntryPoint } from '../runtime/types.js';

/** Up to this many are registered at once, which is cheap and needs no weak reference. */
const MAX_EAGER_COUNT = 256;

/** The exports of each transformed instance, without the added ones. */
export const visibleExports = new WeakMap<object, WebAssembly.Exports>();

/** The tables and functions that an instance has imported. */
export interface Imported {
  tables: WebAssembly.Table[];
  /** On an engine with aliases, also what the tables held before. */
  functions: Set<unknown>;
}

/** Moves the added exports of `instance` to `added`, and returns the others. */
export const splitExports = (
  instance: WebAssembly.Instance,
  added: AddedExports,
): WebAssembly.Exports => {
  const visible: WebAssembly.Exports = Object.create(null);
  for (const [name, value] of Object.entries(instance.exports)) {
    if (isAddedExport(name)) added[name.slice(EXPORT_PREFIX.length)] = value;
    else visible[name] = value;
  }
  visibleExports.set(instance, Object.freeze(visible));
  // The polyfill's getter looks there by itself.
  if (instance.exports !== visible) Object.defineProperty(instance, 'exports', { value: visible });
  return visible;
};

/** JavaScriptCore makes a new object, an alias, for each table slot that a segment fills. */
export const hasAliases = (probe: WebAssembly.Table): boolean => probe.get(0) !== probe.get(1);

export const noteImport = (imported: Imported, value: unknown, withAliases: boolean): void => {
  if (typeof value === 'function') imported.functions.add(value);
  else if (isTable(value)) {
    imported.tables.push(value);
    if (withAliases) readSlots(value).forEach((fn) => imported.functions.add(fn));
  }
};

/** Tells aliases by their name, which is the function's index. */
const registerAliases = (
  table: WebAssembly.Table,
  exported: unknown[],
  imported: Imported,
): void => {
  const byName = new Map<string, EntryPoint | undefined>();
  for (const fn of readSlots(table)) byName.set(fn.name, entryPoints.get(fn));
  const functions = exported.filter((value) => typeof value === 'function');
  // A re-exported import can be in a slot too, under the name that it has in its own instance.
  for (const fn of functions) {
    if (imported.functions.has(fn) && !entryPoints.has(fn)) byName.delete(fn.name);
  }
  for (const fn of [...functions, ...imported.tables.flatMap(readSlots)]) {
    const entry = typeof fn === 'function' && byName.get(fn.name);
    if (entry && !imported.functions.has(fn) && !entryPoints.has(fn)) entryPoints.set(fn, entry);
  }
};

/**
 * Registers the functions in `table`, which `runs` describe. `imported.tables` must include the
 * exported ones. Returns what the instance has to keep alive.
 */
export const registerEscapingFunctions = (
  table: WebAssembly.Table,
  runs: Metadata['escaping'],
  createEntry: (type: number) => EntryPoint,
  aliases?: { exports: WebAssembly.Exports; imported: Imported },
): unknown => {
  const register = (): void => {
    let slot = 0;
    for (const [type, count] of runs) {
      const entry = createEntry(type);
      for (const end = slot + count; slot < end; slot++) entryPoints.set(table.get(slot), entry);
    }
  };
  if (!aliases && table.length > MAX_EAGER_COUNT) deferRegistration(register);
  else register();
  if (aliases) registerAliases(table, Object.values(aliases.exports), aliases.imported);
  return register;
};

/** An exported function is named after its index, which the added imports have moved. */
export const restoreFunctionNames = (
  exports: WebAssembly.Exports,
  shifts: Metadata['indexShifts'] = [],
  imported: Imported,
): void => {
  for (const fn of new Set(Object.values(exports))) {
    if (typeof fn !== 'function' || imported.functions.has(fn)) continue;
    const index = +fn.name;
    let [low, high] = [0, shifts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (shifts[middle][0] <= index) low = middle + 1;
      else high = middle;
    }
    if (low) defineValue(fn, 'name', `${index - shifts[low - 1][1]}`);
  }
};
