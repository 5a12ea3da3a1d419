// One transformation, on either build of the crate.
import { callExport } from './bridge.js';
import { TransformError } from './types.js';
import type { Bytes, ErrorKind, Options, Output, Report } from './types.js';
import { decodeUtf8 } from './utf8.js';

/**
 * The build without DWARF support gives nothing for a module that has DWARF,
 * unless it is told to drop that.
 */
export function invokeTransform(
  build: WebAssembly.Module,
  bytes: Bytes,
  options: Options,
  dropDwarf = false,
): Output | undefined {
  let output: Output | undefined;
  callExport(build, 'transform', {
    input: () => toByteView(bytes),
    dropDwarf: () => dropDwarf,
    ...createOptionServices(options),
    success(wasm, report, sourceMap?: Uint8Array) {
      output = { wasm: wasm.slice(), report: JSON.parse(decodeUtf8(report)) as Report };
      if (sourceMap) output.sourceMap = decodeUtf8(sourceMap);
    },
    failure(kind, message) {
      throw new TransformError(decodeUtf8(kind) as ErrorKind, decodeUtf8(message));
    },
  });
  return output;
}

/** Throws a `TypeError` that names the first option that is unknown or has the wrong type. */
export function checkOptions(build: WebAssembly.Module, options: Options): void {
  callExport(build, 'check_options', createOptionServices(options));
}

function createOptionServices(options: Options): Parameters<typeof callExport>[2] {
  // JSON would omit a function, and would hide the mistake.
  const replace = (_: string, value: unknown): unknown =>
    typeof value === 'function' ? {} : value;
  return {
    options: () => JSON.stringify(options, replace),
    usageError(message) {
      throw new TypeError(decodeUtf8(message));
    },
  };
}

export function toByteView(bytes: Bytes): Uint8Array {
  if (ArrayBuffer.isView(bytes)) {
    return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }
  if (typeof bytes?.byteLength === 'number') return new Uint8Array(bytes);
  throw new TypeError('transform takes a binary module, as an ArrayBuffer or a view of one');
}
