// The state that the runtime's modules share.
import type { AnyFunction } from '../engine/intrinsics.js';
import type { ResultType, ValueTypes } from '../engine/values.js';

/** Where segments are kept. It refers to no instance, so that a finalizer may hold it. */
export interface FrameHeap {
  hasFrames(handle: number): boolean;
  release(handle: number): void;
  /** Drops the frames of a failed unwinding. Returns the companion's code for the cause, or 0. */
  discard(): number;
}

/** A transformed instance. */
export interface InstanceState {
  version: number;
  id: number;
  heap: FrameHeap;
  hasHandlers: boolean;
  /** Whether a call of it may reach a `try_table`, which catches without clearing `exception`. */
  hidesExceptions?: boolean;
  /** The C stacks of this instance and of those that it imports functions from. */
  stacks: CStack[];
  lanes: (WebAssembly.Global | undefined)[];
  /** Returns 1 if the coroutine has suspended again. */
  resume(handle: number, fromHost: number, value: number): number;
  /** Ends its part of an unwinding. Returns the handle of a new segment, or 0. */
  commit(): number;
  /** Ends an unwinding or a resumption that failed. */
  reset(): void;
  /** The function indices and names of up to `limit` frames of a segment, innermost first. */
  listFrames?(handle: number, limit: number): [index: number, name: string][];
  /** Only interface version 1 needs to be told. */
  startUnwind?(): void;
  /** For exceptions that its handlers could not rethrow as they are. */
  wrapException?(error: unknown): unknown;
  unwrapException?(error: unknown): unknown;
}

/** The instances that share one C stack pointer. A record is 0 if a coroutine has no stack in use. */
export interface CStack {
  /** A negative result is the complement of a record whose bytes were overwritten. */
  enter(record: number, mode: number): number;
  leave(record: number, finished: number): number;
  /** It refers to no instance, so that a finalizer may hold it. */
  release: (record: number) => void;
}

/** A function that a coroutine can start with. */
export interface EntryPoint {
  instance?: InstanceState;
  /** The barrier while it is called. */
  kind: number;
  params?: ValueTypes;
  results?: ValueTypes;
  /** Gives the results of a coroutine that has suspended. */
  getResult?: () => unknown;
  /** Present if the coroutine is not JSPI's. */
  observer?: Observer;
}

export type CoroutineStatus = 'inactive' | 'active' | 'suspended';

/** How another API than JSPI follows its coroutines. */
export interface Observer {
  status: CoroutineStatus;
  /** Examines the coroutine's result. */
  after?: ResultHook;
}

/** Examines a result, and may suspend. `caller` is the running coroutine, unless `barrier` is in between. */
export type ResultHook = (
  value: unknown,
  caller: Coroutine | undefined,
  barrier: number,
) => unknown;

/** A host function that may suspend. */
export interface SuspendingImport {
  /** Gives the function to run, or throws. */
  before(caller: Coroutine | undefined, barrier: number): AnyFunction;
  after?: ResultHook;
  /** Whether it is a `Suspending`, which native JSPI can serve too. */
  isStandard?: boolean;
  /** Set if it counts as a wasm function, with these parameters and one externref result. */
  params?: ValueTypes;
}

export interface Segment {
  heap: FrameHeap | undefined;
  handle: number;
}

/** What a coroutine holds outside the garbage-collected heap. It is its outermost segment too. */
export interface Allocations extends Segment {
  /** The segments above the outermost, innermost last. */
  inner: Segment[] | undefined;
  /** One for each of the coroutine's C stacks. */
  stackRecords: { release: CStack['release']; record: number }[] | undefined;
}

export interface Coroutine {
  /** Unset once it has ended. */
  entry: EntryPoint | undefined;
  allocations: Allocations;
  /** The instance that the shim has called into, while it runs. */
  activeInstance: InstanceState | undefined;
  /** That of the import at which it is suspended. */
  resultType: ResultType | undefined;

  // Most coroutines never have the rest, and a million of them may be pending.

  /** The instance of each inner segment. */
  innerInstances?: InstanceState[];
  stacks?: CStack[];
  /** The references of its frames, by handle. */
  references?: unknown[];
  /** Settles its promise, once it has suspended twice. */
  settle?: (value: unknown, threw: boolean) => void;
  /** The reactions to the promises that it then waits for. */
  onValue?: (value: unknown) => unknown;
  onError?: (error: unknown) => unknown;
  /** The coroutine that started this one through a wrapper, with no barrier in between. */
  parent?: Coroutine;
  /** A coroutine that was suspended along with this one, and is resumed first. */
  child?: Coroutine;
}
