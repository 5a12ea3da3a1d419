// Links a transformed module. See "What a module imports" in docs/interface.md.
import {
  HOST,
  NO_BARRIER,
  OTHER_VERSION,
  OWN_FUNCTION,
  describeBarrier,
  getBarrierId,
  getUntransformedBarrier,
} from '../abi/barriers.js';
import {
  createCompanion,
  createTrap,
  getDefaultCompanion,
  sharedGlobals,
  type Companion,
} from '../abi/companion.js';
import type { Metadata } from '../abi/metadata.js';
import { INTERFACE_VERSION, type AddedExports } from '../abi/names.js';
import { isTable } from '../engine/identity.js';
import type { AnyFunction } from '../engine/intrinsics.js';
import { activation } from '../runtime/activation.js';
import { joinStacks } from '../runtime/c-stacks.js';
import { takeResumeValue } from '../runtime/driver.js';
import { hostTag, nullWrapping, observeExceptions, throwException } from '../runtime/exceptions.js';
import { restoreReference, saveReference } from '../runtime/references.js';
import { callbacks, entryPoints, getEntryPoint } from '../runtime/registry.js';
import { switchInstance } from '../runtime/segments.js';
import type { CStack, EntryPoint, FrameHeap, InstanceState } from '../runtime/types.js';
import {
  hasAliases,
  noteImport,
  registerEscapingFunctions,
  restoreFunctionNames,
  splitExports,
  type Imported,
} from './exports.js';
import { createFrameLister } from './frame-names.js';
import { checkInstrumented, createImportSupplier } from './function-imports.js';
import type { Fields, Linker } from './import-object.js';
import { substituteStandIn } from './stand-ins.js';

/** The `reason` of the `fail` import. */
const EXCLUDED_FUNCTION = 0;

let lastId = 0;

/** What must live as long as an instance, though the shim holds it only weakly. */
const retained = new WeakMap<InstanceState, unknown>();

const stacksByPointer = new WeakMap<object, CStack>();
const stackFinalizers = new FinalizationRegistry((release: () => void) => release());

// These two are apart from the linker, whose closures would keep the instance alive.

const createHeap = (companion: Companion): FrameHeap => ({
  hasFrames(handle) {
    const [start, end] = companion.open(handle);
    return start < end;
  },
  release: companion.release,
  discard: companion.discard,
});

const createStackState = (companion: Companion): [number, CStack['release'], () => void] => {
  let handle = companion.create_stack();
  return [
    handle,
    (record) => void (handle && companion.release_record(handle, record)),
    () => {
      companion.release(handle);
      handle = 0;
    },
  ];
};

const getCStack = (added: AddedExports, companion: Companion): CStack => {
  const { stack_pointer: pointer, enter_stack: enter, leave_stack: leave } = added;
  if (!stacksByPointer.has(pointer)) {
    const [handle, release, releaseState] = createStackState(companion);
    const stack: CStack = {
      enter: (record, mode) => enter(handle, record, mode),
      leave: (record, finished) => leave(handle, record, finished),
      release,
    };
    stackFinalizers.register(stack, releaseState);
    stacksByPointer.set(pointer, stack);
  }
  return stacksByPointer.get(pointer)!;
};

/** The imports that are the same in both versions of the interface, apart from their names. */
export const createCommonServices = (added: AddedExports): Fields => ({
  save_ref: saveReference,
  restore_ref: restoreReference,
  save_thrown(): number | undefined {
    try {
      added.throw();
    } catch (error) {
      return saveReference(error);
    }
  },
  throw_saved(handle: number): never {
    throw restoreReference(handle);
  },
  extern: () => 0,
  host_tag: hostTag,
  barrier: sharedGlobals.barrier,
});

export const createExcludedError = (name: string | undefined): Error =>
  createTrap(describeBarrier(getBarrierId(`function ${name}, which a list left out`)));

/** The kind of an indirect callee, with what the shim knows of it. */
export const classifyFunction = (
  fn: AnyFunction | null,
  version: number,
  tables: WebAssembly.Table[],
): EntryPoint => {
  if (!fn) return { kind: HOST };
  const entry = getEntryPoint(fn) ?? entryPoints.get(substituteStandIn(fn, tables));
  if (!entry) return { kind: getUntransformedBarrier(fn, callbacks.has(fn)) };
  return entry.instance && entry.instance.version !== version ? { kind: OTHER_VERSION } : entry;
};

/** With `mirrorsNative`, a C stack that the host can switch is left to the host. */
export const createTransformedLinker = (
  module: WebAssembly.Module,
  metadata: Metadata,
  mirrorsNative: boolean,
): Linker => {
  const sharedCompanion = getDefaultCompanion();
  const withAliases = hasAliases(sharedCompanion.aliases);
  const added: AddedExports = {};
  const imported: Imported = { tables: [], functions: new Set() };
  const { tables } = imported;
  let state: InstanceState;
  let importsExceptionMark = false;
  const [imports, supplyFunction] = createImportSupplier(metadata, {
    wrapPlainImport: observeExceptions,
    getDummy: (index) => added[`dummy${index}`](),
  });

  const addedImports: Fields = {
    ...sharedCompanion,
    ...sharedGlobals,
    ...createCommonServices(added),
    get exception() {
      importsExceptionMark = true;
      return sharedGlobals.exception;
    },
    resume_value: takeResumeValue,
    throw_exception: throwException,
    switch_instance: () => switchInstance(state),
    classify_import: (index: number, instrumented: number) =>
      (instrumented ? imports[index]?.kind : imports[index]?.barrier) ?? HOST,
    classify_callee(fn: AnyFunction | null): number {
      const { kind, instance } = classifyFunction(fn, INTERFACE_VERSION, tables);
      if (kind !== NO_BARRIER) return kind;
      if (instance === state) return OWN_FUNCTION;
      activation.running!.entry!.instance!.hidesExceptions ||= instance!.hidesExceptions;
      joinStacks(activation.running!, instance!.stacks);
      return kind;
    },
    fail(reason: number, value: number): never {
      if (reason === EXCLUDED_FUNCTION) throw createExcludedError(metadata.excluded?.[value]);
      throw createTrap(
        `the C stack of an overlapping call overflowed its ${value} bytes; ` +
          'transform with a larger --stack-size',
      );
    },
  };

  const createEntry = (type: number, kind = NO_BARRIER): EntryPoint => {
    const [params, results, getter] = metadata.types[type];
    return { instance: state, kind, params, results, getResult: added[`result${getter}`] };
  };

  const createState = (): InstanceState => {
    const companion = added.memory
      ? createCompanion(added.memory, added.services)
      : sharedCompanion;
    const { state: cursor } = added;
    const id = ++lastId;
    const isProtected = added.stack_pointer && !(mirrorsNative && metadata.hostStack);
    const stacks = new Set(isProtected ? [getCStack(added, companion)] : []);
    const hasHandlers = !!added.init(id);
    let hidesExceptions = hasHandlers && !importsExceptionMark;
    imports.forEach(({ kind, entry }) => {
      if (kind !== NO_BARRIER) return;
      entry!.instance!.stacks.forEach((stack) => stacks.add(stack));
      hidesExceptions ||= !!entry!.instance!.hidesExceptions;
    });
    const lanes: InstanceState['lanes'] = [];
    for (const name in added) if (name.startsWith('lane')) lanes[+name.slice(4)] = added[name];
    return {
      ...nullWrapping,
      version: INTERFACE_VERSION,
      id,
      heap: createHeap(companion),
      hasHandlers,
      hidesExceptions,
      stacks: [...stacks],
      lanes,
      resume: added.resume,
      commit() {
        const handle = companion.commit(0, cursor.value);
        cursor.value = 0;
        return handle;
      },
      reset: () => void (cursor.value = 0),
      listFrames: metadata.frames && createFrameLister(module, metadata.frames, companion),
    };
  };

  return {
    getAddedImports() {
      checkInstrumented(imports.filter((_, index) => !metadata.imports[index]![3]));
      return addedImports;
    },

    supplyImport(from, name, value) {
      noteImport(imported, value, withAliases);
      return supplyFunction(from, name, value);
    },

    finish(instance) {
      const exports = splitExports(instance, added);
      tables.push(...Object.values(exports).filter(isTable));
      state = createState();
      imports.forEach(({ type, kind, isWasm }, index) => {
        const reexport = added[`import${index}`];
        if (reexport && !isWasm) entryPoints.set(reexport, createEntry(type, kind));
      });
      const aliases = withAliases ? { exports, imported } : undefined;
      retained.set(
        state,
        registerEscapingFunctions(added.table, metadata.escaping, createEntry, aliases),
      );
      restoreFunctionNames(exports, metadata.indexShifts, imported);
      imported.functions.clear();
    },
  };
};
