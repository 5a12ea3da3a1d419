// Recognises the engine's objects, of any realm.
import { Module, Table, isObject, type AnyFunction } from './intrinsics.js';

/** Whether `value` is an exported wasm function, which is all that a table accepts. */
export const isWasmFunction = (value: unknown): value is AnyFunction => {
  try {
    // V8 compiles asm.js to functions that tables accept, but they keep their source.
    const isOpaque = /\[native code/.test(Function.prototype.toString.call(value));
    return isOpaque && !!new Table({ element: 'anyfunc', initial: 1 }, value);
  } catch {
    return false;
  }
};

export const isModule = (value: unknown): boolean => {
  try {
    return !ArrayBuffer.isView(value) && !!Module.customSections(value as WebAssembly.Module, '');
  } catch {
    return false;
  }
};

export const isTable = (value: unknown): value is WebAssembly.Table => {
  try {
    return (
      isObject(value) &&
      typeof value === 'object' &&
      Reflect.get(Table.prototype, 'length', value) >= 0
    );
  } catch {
    return false;
  }
};

/** An index of the right type for `table`: a 64-bit one takes only BigInts. */
export const toTableIndex = (table: WebAssembly.Table, index: number): number =>
  (typeof table.length === 'bigint' ? BigInt(index) : index) as number;

export const readSlots = (table: WebAssembly.Table): AnyFunction[] => {
  try {
    return Array.from({ length: Number(table.length) }, (_, index) =>
      table.get(toTableIndex(table, index)),
    );
  } catch {
    // JavaScript cannot read a table of exceptions, which holds no functions either.
    return [];
  }
};
