// Runs on an engine: times one build of a workload, and replies with nanoseconds per yield.
import { readBytes, readRequest } from '../../corpus/harness/platform.mjs';
import { serveSamples, warmUp } from '../../corpus/harness/repeat.mjs';

const { wasm, size, result, stableRunCount } = readRequest();
const { instance } = await WebAssembly.instantiate(readBytes(wasm));
const { run, take_yields: takeYields } = /** @type {any} */ (instance.exports);

const measure = async () => {
  const start = performance.now();
  const actual = Number(run(size));
  const elapsed = performance.now() - start;
  if (actual !== result) throw new Error(`gave ${actual}, not ${result}`);
  return (elapsed * 1e6) / takeYields();
};
await warmUp(measure, stableRunCount);
await serveSamples(measure);
