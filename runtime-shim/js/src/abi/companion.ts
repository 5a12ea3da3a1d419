// The shared globals, and the companions that manage frame memories. See docs/interface.md.
import {
  Global,
  LinkError,
  Memory,
  Module,
  NativeInstance,
  RuntimeError,
  Table,
  defineValue,
  nativeExports,
} from '../engine/intrinsics.js';
import { IDLE } from './barriers.js';
import companionBytes from './companion-bytes.js';

const SERVICE_COUNT = 10;

export interface Companion {
  get_barrier(): number;
  swap_barrier(barrier: number): number;
  commit(handle: number, cursor: number): number;
  discard(): number;
  open(handle: number): [start: number, end: number];
  extend(handle: number, bytes: number): number;
  release(handle: number): void;
  get_used_bytes(): number;
  create_stack(): number;
  release_record(stack: number, record: number): void;
  trap(): never;
  memory: WebAssembly.Memory;
  /** One function in two slots. */
  aliases: WebAssembly.Table;
}

export const sharedGlobals = {
  barrier: new Global({ value: 'i32', mutable: true }, IDLE),
  version: new Global({ value: 'i64', mutable: true }, 1n),
  exception: new Global({ value: 'externref', mutable: true }, null),
};

/** Precompiled companions, by interface version. */
const modules: Record<number, WebAssembly.Module> = {};

/** Serves every module in the portable form, once one has needed it. */
export let defaultCompanion: Companion | undefined;

// The companion's functions replace these, since V8 calls wasm faster than it reads a global.
export let getBarrier = (): number => sharedGlobals.barrier.value;
export let swapBarrier = (barrier: number): number => {
  const old = getBarrier();
  sharedGlobals.barrier.value = barrier;
  return old;
};

export const useCompanion = (module: WebAssembly.Module): void => {
  const names = nativeExports(module).map(({ name }) => name);
  const version = names.includes('swap_barrier') ? 2 : names.includes('twice') ? 1 : 0;
  if (!version) throw new TypeError('expected the module that `wasm-suspend --companion` writes');
  modules[version] ??= module;
};

export const getCompanionModule = (
  version: number,
  getBytes: () => Uint8Array<ArrayBuffer>,
): WebAssembly.Module => {
  if (modules[version]) return modules[version];
  const bytes = getBytes();
  try {
    return (modules[version] = new Module(bytes));
  } catch (error) {
    throw new LinkError(
      `cannot compile the companion of interface version ${version}: ${error}; ` +
        'write it with `wasm-suspend --companion FILE` and call useCompanion',
    );
  }
};

export const createCompanion = (
  memory = new Memory({ initial: 1 }),
  services = new Table({ element: 'anyfunc', initial: SERVICE_COUNT }),
): Companion => {
  const module = getCompanionModule(2, () =>
    Uint8Array.from(companionBytes, (c) => c.charCodeAt(0)),
  );
  const { exports } = new NativeInstance(module, { '~s': { ...sharedGlobals, memory, services } });
  // A copy, since V8 keeps exports in a dictionary.
  return { ...exports, memory } as unknown as Companion;
};

export const getDefaultCompanion = (): Companion => {
  if (!defaultCompanion) {
    defaultCompanion = createCompanion();
    ({ get_barrier: getBarrier, swap_barrier: swapBarrier } = defaultCompanion);
  }
  return defaultCompanion;
};

let executeTrap = (): unknown => defaultCompanion?.trap();

/** For a thread in which only modules of version 1 run. */
export const setTrapFunction = (trap: () => never): void => {
  executeTrap = trap;
};

/** An error that no wasm handler catches, which is only true of one that a real trap made. */
export const createTrap = (message: string): Error => {
  const error = new RuntimeError(message);
  try {
    executeTrap();
  } catch (trap) {
    defineValue(trap as Error, 'message', message);
    defineValue(trap as Error, 'stack', error.stack);
    return trap as Error;
  }
  return error;
};
