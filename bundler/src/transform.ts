// `wasm-suspend/transform`
import { getFullBuild } from '#full';
import { invokeTransform } from './transformer/invoke.js';
import { getSmallBuild } from './transformer/small.js';
import type { Bytes, Options, Output } from './transformer/types.js';

export { loadDwarf } from '#full';
export { TransformError } from './transformer/types.js';
export type { Bytes, ErrorKind, Options, Output, Report } from './transformer/types.js';

/** Transforms a binary module, as the command does. Throws a `TransformError` if it cannot. */
export function transform(bytes: Bytes, options: Options = {}): Output {
  return (
    invokeTransform(getSmallBuild(), bytes, options) ??
    invokeTransform(getFullBuild(), bytes, options)!
  );
}
