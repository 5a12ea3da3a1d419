// Names the saved frames of a segment, for stack traces.
import type { Companion } from '../abi/companion.js';
import { Module } from '../engine/intrinsics.js';
import { decodeUtf8 } from '../engine/text.js';
import type { InstanceState } from '../runtime/types.js';

const FUNCTION_NAMES = 1;
const SUSPEND_INDEX_BITS = 10;

/** The undecoded names in the name section, by function index. The transformer has validated it. */
const readFunctionNames = (module: WebAssembly.Module): Uint8Array[] => {
  const bytes = new Uint8Array(Module.customSections(module, 'name')[0] ?? 0);
  const names: Uint8Array[] = [];
  let offset = 0;
  const readNumber = (): number => {
    const byte = bytes[offset++];
    return byte > 127 ? (byte & 127) + 128 * readNumber() : byte;
  };
  const readBytes = (length: number): Uint8Array => bytes.subarray(offset, (offset += length));
  while (offset < bytes.length) {
    const [id, size] = [readNumber(), readNumber()];
    if (id !== FUNCTION_NAMES) offset += size;
    else for (let count = readNumber(); count--;) names[readNumber()] = readBytes(readNumber());
  }
  return names;
};

export const createFrameLister = (
  module: WebAssembly.Module,
  functionIndices: number[],
  companion: Companion,
): InstanceState['listFrames'] => {
  let names: Uint8Array[] | undefined;
  return (handle, limit) => {
    names ??= readFunctionNames(module);
    const view = new DataView(companion.memory.buffer);
    const frames: [number, string][] = [];
    const [start, end] = companion.open(handle);
    for (let at = start; at < end && frames.length < limit; at += view.getUint32(at, true)) {
      const index = functionIndices[view.getUint32(at + 4, true) >>> SUSPEND_INDEX_BITS];
      frames.push([index, names[index] ? decodeUtf8(names[index]) : `$func${index}`]);
    }
    return frames;
  };
};
