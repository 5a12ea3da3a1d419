// Supplies the function imports of a transformed module, and works out their kinds.
import { HOST, OTHER_VERSION, SUSPENDING, getBarrierId } from '../abi/barriers.js';
import { createChangedError, type Metadata } from '../abi/metadata.js';
import { isWasmFunction } from '../engine/identity.js';
import { LinkError, type AnyFunction } from '../engine/intrinsics.js';
import { createResultType, withArity } from '../engine/values.js';
import { createHostFunction } from '../runtime/host-function.js';
import {
  callbacks,
  getEntryPoint,
  isSuspendable,
  standIns,
  suspendingImports,
} from '../runtime/registry.js';
import type { EntryPoint } from '../runtime/types.js';

export interface FunctionImport {
  module: string;
  name: string;
  type: number;
  /** Its kind if the module is instrumented for it, and otherwise. */
  kind: number;
  barrier: number;
  /** Set if it is a function that the shim knows. */
  entry?: EntryPoint;
  isWasm: boolean;
}

/** What differs between the versions of the interface. */
export interface ImportAdapter {
  wrapPlainImport(fn: AnyFunction, arity: number, barrier: number): AnyFunction;
  /** Gives dummy results for the import with that index. */
  getDummy(index: number): unknown;
}

const quoteForShell = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** A pattern cannot stand for every name. */
const formatFlag = ({ module, name }: { module: string; name: string }): string =>
  /^[@-]|[*,]|^\s|\s$/.test(`${module}.${name}`)
    ? `--exact-import ${quoteForShell(module)} ${quoteForShell(name)}`
    : `--import ${quoteForShell(`${module}.${name}`)}`;

/** Refuses suspending imports for which the module was not instrumented. */
export const checkInstrumented = (missing: FunctionImport[]): void => {
  const direct = missing.filter(({ kind, entry }) => kind === SUSPENDING && !entry);
  if (!direct.length) return;
  const names = direct.map(({ module, name }) => `${module}.${name}`).join(', ');
  throw new LinkError(
    `import${direct.length > 1 ? 's' : ''} ${names} may suspend; ` +
      `transform with ${direct.map(formatFlag).join(' ')}`,
  );
};

/** Returns the imports by function index, which fill in as the returned function supplies them. */
export const createImportSupplier = (
  metadata: Metadata,
  adapter: ImportAdapter,
): [FunctionImport[], (module: string, name: string, value: unknown) => unknown] => {
  const imports: FunctionImport[] = [];
  // By name and not by position, since an optimizer may have removed some.
  const indices = new Map<string, number[]>();
  const getKey = (module: string, name: string): string => `${module.length}:${module}${name}`;
  metadata.imports.forEach((item, index) => {
    const key = item && getKey(item[0], item[1]);
    if (key) indices.set(key, [...(indices.get(key) ?? []), index]);
  });

  const supplyImport = (module: string, name: string, given: unknown): unknown => {
    const suspending = suspendingImports.get(given as object);
    if (!suspending && typeof given !== 'function') return given;
    const index = indices.get(getKey(module, name))?.shift();
    if (index === undefined) {
      if (!suspending?.isStandard) return given;
      throw createChangedError(`it did not import a function ${module}.${name} then`);
    }
    const value = standIns.get(given as object) ?? (given as AnyFunction);
    const type = metadata.imports[index]![2];
    const [params, results] = metadata.types[type];
    const isWasm = !suspending && isWasmFunction(value);
    const entry = isWasm ? getEntryPoint(value) : undefined;
    let kind = suspending ? SUSPENDING : (entry?.kind ?? HOST);
    const barrier = getBarrierId(
      isSuspendable(kind)
        ? `import ${module}.${name}; transform with ${formatFlag({ module, name })}`
        : `import ${module}.${name}, which is JavaScript or untransformed`,
      !isWasm || callbacks.has(value),
    );
    if (!isSuspendable(kind)) kind = barrier;
    else if (entry?.instance && entry.instance.version !== metadata.version) kind = OTHER_VERSION;
    imports[index] = { module, name, type, kind, barrier, entry, isWasm };

    if (!suspending) return isWasm ? value : adapter.wrapPlainImport(value, params.length, barrier);
    if (suspending.params !== undefined && (suspending.params !== params || results !== 'e')) {
      throw new LinkError(`import ${module}.${name} has the wrong type for a Suspender's wrapper`);
    }
    const getDummy = /[A-Z]/.test(results) ? () => adapter.getDummy(index) : undefined;
    const hostFunction = createHostFunction(suspending, createResultType(results, getDummy));
    return withArity(hostFunction, params.length);
  };
  return [imports, supplyImport];
};
