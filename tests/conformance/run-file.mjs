// Usage: run-file.mjs native|polyfill|auto|transformed HARNESS JS_API_DIRECTORY FILE
// Runs one testharness.js file, and prints each test's name with its error, or null if it passed.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { getCliPath } from '../support/tools.mjs';

const [mode, harness, directory, file] = process.argv.slice(2);
if (mode !== 'native') await import(`wasm-suspend/${mode === 'auto' ? 'auto' : 'polyfill'}`);

const evaluate = (path) => runInThisContext(readFileSync(path, 'utf8'), { filename: path });
const results = {};
process.on('exit', () => console.log(`\n${JSON.stringify(results)}`));
process.on('unhandledRejection', (error) => (results[`unhandled ${error?.name}`] = String(error)));
process.on('uncaughtException', (error) => (results.uncaught = String(error)));

// Older versions of the harness run only in a window or a worker.
const WorkerGlobalScope = { [Symbol.hasInstance]: () => true };
const ignore = () => {};
Object.assign(globalThis, { self: globalThis, WorkerGlobalScope });
Object.assign(globalThis, { postMessage: ignore, addEventListener: ignore });
evaluate(harness);
globalThis.add_result_callback(({ name, status, message }) => {
  while (name in results) name += "'";
  results[name] = status ? String(message) : null;
});
for (const [, path] of readFileSync(file, 'utf8').matchAll(/^\/\/ META: script=(.*)/gm)) {
  const [, absolute] = path.split('/wasm/jsapi/');
  evaluate(absolute ? join(directory, absolute) : join(dirname(file), path));
}
if (mode === 'transformed') {
  const { prototype } = runInThisContext('WasmModuleBuilder');
  const { toBuffer } = prototype;
  prototype.toBuffer = function (...args) {
    const input = new Uint8Array(toBuffer.apply(this, args));
    return new Uint8Array(execFileSync(getCliPath(), ['-', '--quiet'], { input }));
  };
}
evaluate(file);
