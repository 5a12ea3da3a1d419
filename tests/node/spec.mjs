// Runs a script of the specification's test suite, as wast2json wrote it and with its modules
// transformed, suspending in every probe. Prints the counts; a failed assertion is an error.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Instance, Suspending, promising } from 'wasm-suspend';

const script = process.argv[2];
const counts = { assertions: 0, suspensions: 0 };

const probe = new Suspending((...args) => {
  counts.suspensions++;
  return args.length > 2 ? args.slice(0, -1) : args[0];
});
const imports = { probes: new Proxy({}, { get: () => probe }) };
let exports;

function toValue({ type, value }) {
  const bits = new BigUint64Array([BigInt(value)]).buffer;
  const views = { i32: Int32Array, i64: BigInt64Array, f32: Float32Array, f64: Float64Array };
  return new views[type](bits)[0];
}

const invoke = ({ field, args }) => promising(exports[field])(...args.map(toValue));

const commands = {
  module({ filename }) {
    const module = new WebAssembly.Module(readFileSync(join(dirname(script), filename)));
    exports = new Instance(module, imports).exports;
  },
  register({ as }) {
    imports[as] = exports;
  },
  async assert_return({ action, expected }) {
    assert.deepEqual([(await invoke(action)) ?? []].flat(), expected.map(toValue));
  },
  assert_exception: ({ action }) => assert.rejects(invoke(action), WebAssembly.Exception),
  assert_trap: ({ action }) => assert.rejects(invoke(action), WebAssembly.RuntimeError),
};

for (const command of JSON.parse(readFileSync(script, 'utf8')).commands) {
  try {
    await commands[command.type](command);
  } catch (cause) {
    throw new Error(`line ${command.line} failed`, { cause });
  }
  counts.assertions += command.type.startsWith('assert');
}
console.log(JSON.stringify(counts));
