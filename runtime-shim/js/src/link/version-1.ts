// Runs modules of interface version 1, as released in 0.1.0, behind today's `InstanceState`.
//
// There, the frames of all instances are one segment in a companion that the module carries, and the
// shim sets `state` in every instance that a coroutine may have entered. The shim cannot see writes
// to tables, so it has the module trust no slot.
import { HOST, NO_BARRIER, UNINSTRUMENTED } from '../abi/barriers.js';
import { createTrap, getBarrier, getCompanionModule, setTrapFunction } from '../abi/companion.js';
import { readSection, type Metadata } from '../abi/metadata.js';
import type { AddedExports } from '../abi/names.js';
import { isTable } from '../engine/identity.js';
import { Exception, JSTag, NativeInstance, RuntimeError, Tag } from '../engine/intrinsics.js';
import type { AnyFunction } from '../engine/intrinsics.js';
import { activation } from '../runtime/activation.js';
import { joinStacks } from '../runtime/c-stacks.js';
import { takeResumeValue } from '../runtime/driver.js';
import { hostTag, observeExceptions } from '../runtime/exceptions.js';
import { entryPoints, isSuspendable } from '../runtime/registry.js';
import type { CStack, EntryPoint, FrameHeap, InstanceState } from '../runtime/types.js';
import { hasAliases, noteImport, registerEscapingFunctions, splitExports } from './exports.js';
import type { Imported } from './exports.js';
import { checkInstrumented, createImportSupplier } from './function-imports.js';
import type { Linker } from './import-object.js';
import { classifyFunction, createCommonServices, createExcludedError } from './transformed.js';

interface OldMetadata extends Metadata {
  entries: Metadata['escaping'];
  catches: boolean;
  leftOut: Record<number, string>;
}

interface OldInstance extends InstanceState {
  added: AddedExports;
  catches: boolean;
  /** The instances that it has imported from or called indirectly. */
  links: Set<OldInstance>;
  retained?: unknown;
}

/** The `source` of `resume` for the results of another instance's frame, and its `status`. */
const FROM_INSTANCE = 2;
const SUSPENDED = 1;

let companion: AddedExports;
let lastId = SUSPENDED;

const heap: FrameHeap = {
  hasFrames: (handle) => !!companion.owner(handle),
  release: (handle) => handle && companion.release(handle),
  discard: () => companion.discard(),
};

const listInvolved = (root: OldInstance): OldInstance[] => {
  if (!root.links.size) return [root];
  const found = new Set([root]);
  for (const { links } of found) links.forEach((next) => found.add(next));
  return [...found];
};

const setState = (root: OldInstance, state: number): void =>
  listInvolved(root).forEach(({ added }) => added.state(state));

const resumeFrames = (root: OldInstance, handle: number, source: number, value: number): number => {
  for (let id = companion.owner(handle); ; source = FROM_INSTANCE) {
    const owner = listInvolved(root).find((other) => other.id === id) ?? root;
    id = owner.added.resume(handle, source, value);
    if (id === SUSPENDED) setState(root, 0);
    if (id === SUSPENDED || (!id && owner === root)) return id;
  }
};

/** A handler saves a tag and a payload, so these are what a rethrown copy is matched against. */
let recentExceptions: WeakRef<WebAssembly.Exception>[] = [];

const wrapException = (error: unknown): unknown => {
  if (error instanceof Exception) {
    recentExceptions = [new WeakRef(error), ...recentExceptions.slice(0, 7)];
    return error;
  }
  // No engine says whether wasm can catch an error, and a wrapper would make it catchable.
  const mayBeTrap =
    error instanceof RuntimeError || (error instanceof RangeError && /stack/.test(error.message));
  return JSTag || mayBeTrap ? error : new Exception(hostTag, [error]);
};

const unwrapException = (root: OldInstance, error: unknown): unknown => {
  if (!(error instanceof Exception)) return error;
  if (error.is(hostTag)) return unwrapException(root, error.getArg(hostTag, 0));
  const exported = listInvolved(root).flatMap(({ added }) => Object.values(added));
  const tag = exported.find((value) => value instanceof Tag && error.is(value));
  const hasSamePayload = (other: WebAssembly.Exception | undefined): boolean => {
    try {
      for (let i = 0; Object.is(error.getArg(tag, i), other!.getArg(tag, i)); i++);
      return false;
    } catch (end) {
      // Running off the end is the only way to learn a payload's length.
      return end instanceof RangeError && !!other?.is(tag);
    }
  };
  const originals = recentExceptions.map((reference) => reference.deref());
  return originals.includes(error) ? error : (originals.find(hasSamePayload) ?? error);
};

const stacksByPointer = new WeakMap<object, CStack>();

/** The addresses that each record stands for. Record 1 is the module's own stack. */
interface OldStack {
  top: unknown;
  saved?: unknown;
  outer?: unknown;
}

const createReleaser =
  (free: number[]): CStack['release'] =>
  (record) =>
    void (record === 1 ? free.push(record) : free.unshift(record));

/** One coroutine at a time has the module's own stack, and the others one from `allocate`. */
const createCStack = (pointer: WebAssembly.Global, allocate: () => unknown): CStack => {
  const stacks: OldStack[] = [{ top: 0 }, { top: pointer.value }];
  const free = [1];
  const release = createReleaser(free);
  return {
    enter(record) {
      if (!record) {
        const isOwnInUse = pointer.value !== stacks[1].top && free.at(-1) === 1;
        record = free.splice(isOwnInUse ? -2 : -1, +(free.length > +isOwnInUse))[0];
        const top = record ? undefined : allocate();
        record ??= top ? stacks.push({ top }) - 1 : free.pop()!;
        if (!record) throw createTrap('no room for another C stack; transform the module again');
        stacks[record].saved = record === 1 ? pointer.value : stacks[record].top;
      }
      const stack = stacks[record];
      stack.outer = pointer.value;
      if (record === 1 && pointer.value > stack.saved!) return ~record;
      pointer.value = stack.saved;
      return record;
    },
    leave(record, finished) {
      stacks[record].saved = pointer.value;
      if (record > 1) pointer.value = stacks[record].outer;
      if (finished) release(record);
      return finished ? 0 : record;
    },
    release,
  };
};

/** The coroutine that is inside a plain import. */
let interrupted: unknown;

/** Only the outermost barrier wraps an error, since JavaScript further out must not catch that. */
const wrapErrors =
  (fn: AnyFunction, barrier: number): AnyFunction =>
  (...args) => {
    const outer = interrupted;
    const coroutine = (interrupted = activation.running);
    try {
      return fn(...args);
    } catch (error) {
      const isOutermost = coroutine !== outer && getBarrier() === barrier;
      throw (isOutermost && coroutine?.activeInstance?.wrapException?.(error)) || error;
    } finally {
      interrupted = outer;
    }
  };

export const createVersion1Linker = (
  module: WebAssembly.Module,
  metadata: Metadata,
  mirrorsNative: boolean,
): Linker => {
  const { entries, catches, leftOut, types } = metadata as OldMetadata;
  const getBytes = (): Uint8Array<ArrayBuffer> => readSection(module, 'wasm-suspend.companion');
  companion ??= { ...new NativeInstance(getCompanionModule(1, getBytes)).exports };
  setTrapFunction(companion.trap);
  const withAliases = hasAliases(companion.twice);
  const added: AddedExports = {};
  const imported: Imported = { tables: [], functions: new Set() };
  const [imports, supplyFunction] = createImportSupplier(metadata, {
    wrapPlainImport: (fn, arity, barrier) =>
      catches ? wrapErrors(fn, barrier) : observeExceptions(fn, arity),
    getDummy: (index) => added[`zero${index}`](),
  });
  const state: OldInstance = {
    version: 1,
    id: ++lastId,
    heap,
    added,
    catches,
    links: new Set(),
    stacks: [],
    lanes: [],
    get hasHandlers() {
      return listInvolved(state).some((other) => other.catches);
    },
    resume: (...args) => resumeFrames(state, ...args),
    commit: () => (setState(state, 0), companion.commit(0)),
    reset: () => setState(state, 0),
    startUnwind: () => setState(state, 1),
    wrapException: (error) => (state.hasHandlers ? wrapException(error) : error),
    unwrapException: (error) => unwrapException(state, error),
  };
  const link = (other: InstanceState | undefined): void => {
    if (other && other !== state) state.links.add(other as OldInstance);
  };
  const createEntry = (type: number, kind = NO_BARRIER): EntryPoint => {
    const [params, results, getter] = types[type];
    return { instance: state, kind, params, results, getResult: added[`finish${getter}`] };
  };
  const common = createCommonServices(added);

  return {
    getAddedImports: () => ({
      ...companion,
      ...common,
      take: takeResumeValue,
      keep: common.save_ref,
      fetch: common.restore_ref,
      keep_thrown: common.save_thrown,
      throw_kept: common.throw_saved,
      left_out(index: number): never {
        throw createExcludedError(leftOut[index]);
      },
      check(fn: AnyFunction | null, instrumented: number): number {
        if (!activation.running) return HOST;
        const { kind, instance } = classifyFunction(fn, 1, imported.tables);
        if (!isSuspendable(kind)) return kind;
        if (!instrumented) return UNINSTRUMENTED;
        link(instance);
        joinStacks(activation.running, instance?.stacks ?? []);
        return kind;
      },
    }),

    supplyImport(from, name, value) {
      noteImport(imported, value, withAliases);
      return supplyFunction(from, name, value);
    },

    finish(instance) {
      const exports = splitExports(instance, added);
      const { sp: pointer, init, mark, distrust } = added;
      imported.tables.push(...Object.values(exports).filter(isTable));
      init(state.id);
      distrust?.(0, -1);
      if (pointer && !mirrorsNative) {
        if (!stacksByPointer.has(pointer))
          stacksByPointer.set(pointer, createCStack(pointer, added.stack));
        state.stacks.push(stacksByPointer.get(pointer)!);
      }
      checkInstrumented(imports.filter(({ barrier }, index) => !mark(index, barrier)));
      imports.forEach(({ type, kind, barrier, entry, isWasm }, index) => {
        if (!mark(index, kind)) mark(index, (kind = barrier));
        if (kind === NO_BARRIER) {
          link(entry!.instance);
          state.stacks = [...new Set([...state.stacks, ...entry!.instance!.stacks])];
        }
        const reexport = added[`import${index}`];
        if (reexport && !isWasm) entryPoints.set(reexport, createEntry(type, kind));
      });
      const aliases = withAliases ? { exports, imported } : undefined;
      state.retained = registerEscapingFunctions(added.table, entries, createEntry, aliases);
      imported.functions.clear();
    },
  };
};
