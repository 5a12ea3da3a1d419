import {
  wasmtimeRuby,
  wasmtimeRun,
  wasmtimeServer,
  wasmtimeSuspend,
  wasmtimeWasi,
} from '../wasmtime/parts.mjs';
import { depth } from './depth.mjs';
import { first } from './first.mjs';
import { early, few, io, run } from './run.mjs';
import { bundle, calls, pending } from './shim.mjs';
import { size } from './size.mjs';
import { suspend } from './suspend.mjs';
import { transform } from './transform.mjs';

/**
 * The parts of the benchmark by the names that `--only` takes, in the order of the report.
 * @type {Record<string, import('../lib/types.mjs').Part>}
 */
export const parts = {
  // The first part to need its output runs Binaryen, which must be timed right beside us.
  transform,
  size,
  run,
  few,
  early,
  io,
  first,
  depth,
  suspend,
  calls,
  pending,
  bundle,
  'wasmtime-suspend': wasmtimeSuspend,
  'wasmtime-run': wasmtimeRun,
  'wasmtime-wasi': wasmtimeWasi,
  'wasmtime-ruby': wasmtimeRuby,
  'wasmtime-server': wasmtimeServer,
};
