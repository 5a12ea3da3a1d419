// Converts values as the engine would. A conversion can run user code, so the shim does it behind a
// barrier and gives the engine only what it takes unchanged.
import type { AnyFunction } from './intrinsics.js';

/** A letter for each value, as in docs/interface.md. */
export type ValueTypes = string;

/** The results of a suspending import. */
export interface ResultType {
  /** Turns what the host gave into the import's results. */
  convert(value: unknown): unknown;
  /** Results of the right types, to return while unwinding. */
  getDummy(): unknown;
  /** Whether they are one `i32` or nothing, which `resume` takes as an argument. */
  fitsArgument: boolean;
  /** For results of an unknown type: what `resume` takes if they are one `i32`. */
  toArgument?(value: unknown): number;
}

const convertValue = (type: string, value: unknown): unknown => {
  if (type === 'i') return (value as number) | 0;
  if (type === 'l') return BigInt.asIntN(64, value as bigint);
  return type === 'f' || type === 'd' ? +(value as number) : value;
};

/** Converts `values` in place. */
export const convertValues = (types: ValueTypes, values: unknown[]): unknown[] => {
  for (let index = 0; index < types.length; index++) {
    values[index] = convertValue(types[index], values[index]);
  }
  return values;
};

/** `getDummy` is the module's own, for results that JavaScript cannot create. */
export const createResultType = (types: ValueTypes, getDummy?: () => unknown): ResultType => {
  const count = types.length;
  const dummies = [...types].map((type) => convertValue(type, type === 'l' ? 0n : null));
  const dummy = count < 2 ? dummies[0] : dummies;
  return {
    convert(value) {
      if (count < 2) return count ? convertValue(types, value) : undefined;
      const values = [...(value as unknown[])];
      if (values.length !== count) {
        throw new TypeError(`the import has ${count} results, but got ${values.length} values`);
      }
      return convertValues(types, values);
    },
    getDummy: getDummy ?? (() => dummy),
    fitsArgument: !count || types === 'i',
  };
};

/** Engines call a function faster if it names its parameters, and can then inline `fn`. */
export const withArity = (fn: AnyFunction, count: number): AnyFunction => {
  const adapters: AnyFunction[] = [
    () => fn(),
    (a) => fn(a),
    (a, b) => fn(a, b),
    (a, b, c) => fn(a, b, c),
    (a, b, c, d) => fn(a, b, c, d),
  ];
  return adapters[count] ?? fn;
};
