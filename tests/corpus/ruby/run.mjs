// Usage: run.mjs MODULE
// Runs script.rb on ruby.wasm, whose standard input gives the numbers 1 to 10, one for each read and
// each in a later task. Prints the script's output and the number of suspensions.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';

const require = createRequire(new URL('../../../corpus/', import.meta.url));
const { RubyVM } = require('@ruby/wasm-wasi');
const { File, OpenFile, WASI } = await import(require.resolve('@bjorn3/browser_wasi_shim'));

const [stdin, stdout] = [new File([]), new File([])];
const streams = [stdin, stdout, new File([])].map((file) => new OpenFile(file));
const wasi = new WASI([], [], streams, { debug: false });

let suspensions = 0;
const { fd_read: read } = wasi.wasiImport;
wasi.wasiImport.fd_read = new WebAssembly.Suspending(async (...args) => {
  await setImmediate();
  if (++suspensions <= 10)
    stdin.data = Buffer.concat([stdin.data, Buffer.from(`${suspensions}\n`)]);
  return read(...args);
});

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const { instance } = await RubyVM.instantiateModule({ module, wasip1: wasi });

// `vm.eval` would not wait for the export.
const { exports } = instance;
const evaluate =
  exports[Object.keys(exports).find((name) => name.startsWith('rb-eval-string-protect'))];
const script = readFileSync(new URL('script.rb', import.meta.url));
const address = exports.cabi_realloc(0, 0, 1, script.length);
new Uint8Array(exports.memory.buffer).set(script, address);
const result = await WebAssembly.promising(evaluate)(address, script.length);
const status = new DataView(exports.memory.buffer).getInt32(result + 4, true);
console.log(
  JSON.stringify({ status, suspensions, lines: Buffer.from(stdout.data).toString().split('\n') }),
);
