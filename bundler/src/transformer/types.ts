// What goes into a transformation and what comes out.

/** How to transform a module. In a pattern, `*` matches any run of characters. */
export interface Options {
  /** Patterns for the `module.name` of the imports that may suspend. The default is all. */
  imports?: readonly string[];
  /** Imports that may suspend besides those, as exact module and field names. */
  exactImports?: readonly (readonly [string, string])[];
  /** What to favour. The default is `balanced`. */
  optimize?: 'balanced' | 'speed';
  /** How the output talks to its host. The default is `suspender`. */
  abi?: 'suspender' | 'asyncify';
  /** Let any call through an exported table suspend. Implied without `imports`. */
  openTables?: boolean;
  /** Let the output use a second memory, through which it reaches its frames faster. */
  multiMemory?: boolean;
  /** The name or index of the global that is the C stack pointer. */
  stackPointer?: string;
  /** Give each overlapping call a C stack of this many bytes. */
  stackSize?: number;
  /** The function that provides those stacks, by name or index, or `memory.grow`. */
  stackAllocator?: string;
  /** Patterns for functions never to instrument. */
  remove?: readonly string[];
  /** Patterns for functions to instrument in any case. */
  add?: readonly string[];
  /** Instrument the callers of `add` too. */
  propagateAdd?: boolean;
  /** Patterns for the only functions to instrument. */
  only?: readonly string[];
  /** Assume that indirect calls do not suspend, except in functions on `add` or `only`. */
  ignoreIndirect?: boolean;
  /** Leave out the traps that catch a wrong list. */
  unchecked?: boolean;
  /** Under `asyncify`: the export name of the memory that holds the buffers. */
  memory?: string;
  /** Under `asyncify`: add a memory of this many pages for the buffers. */
  secondaryMemory?: number;
  /** Under `asyncify`: import the state and data globals. */
  importGlobals?: boolean;
  /** Under `asyncify`: export the state and data globals. */
  exportGlobals?: boolean;
  /** The input's source map, to relocate. */
  sourceMap?: string;
  /** Where the output says that its source map is. */
  sourceMapUrl?: string;
  /** Fill in the report's `functions` and `causes`. */
  explain?: boolean;
}

/** What a transformation did: the JSON that `wasm-suspend --report` writes. */
export interface Report {
  version: string;
  options: Record<string, unknown>;
  inputBytes: number;
  outputBytes: number;
  /** The imports that may suspend, as `module.name`. */
  imports: string[];
  /** How many functions the input defines. */
  defined: number;
  /** How many of them may suspend. */
  instrumented: number;
  /** How many of those have a twin. */
  twins: number;
  warnings: string[];
  /** What causes the most growth, largest first. */
  causes: { name: string; functions: number; addedBytes: number }[];
  /** The functions that may suspend. */
  functions: {
    index: number;
    name: string;
    reason: 'import' | 'intrinsic' | 'listed' | 'calls' | 'callsIndirectly' | 'callsForeign';
    callee: number | null;
    sites: number;
    twin: boolean;
    addedBytes: number;
  }[];
}

/** A transformed module. */
export interface Output {
  wasm: Uint8Array<ArrayBuffer>;
  report: Report;
  /** The relocated source map, if one was given. */
  sourceMap?: string;
}

/** The bytes of a binary module. */
export type Bytes = ArrayBufferLike | ArrayBufferView;

/** The kinds of {@link TransformError}. */
export type ErrorKind =
  | 'Invalid'
  | 'Component'
  | 'ObjectFile'
  | 'AlreadyTransformed'
  | 'NoMatch'
  | 'Options'
  | 'Limit'
  | 'SourceMap';

/** Why a transformation failed. */
export class TransformError extends Error {
  override name = 'TransformError';

  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}
