// Runs a WASI command on files in memory, with the same WASI implementation on every engine.
import './platform.mjs';
import { File, OpenFile, WASI, WASIProcExit } from '@bjorn3/browser_wasi_shim';

/** @import { PreopenDirectory } from '@bjorn3/browser_wasi_shim' */
/** @import { Host } from './host.mjs' */
/** @import { Workload } from './serve.mjs' */

const PAGE_SIZE = 65536;

/**
 * @typedef {object} Command
 * @property {string[]} args
 * @property {Uint8Array} [stdin]
 * @property {PreopenDirectory[]} [directories]
 * @property {string[]} [waitOn] Names of the WASI functions to make asynchronous.
 */

/**
 * Runs a fresh instance to its end, and gives its standard output.
 * @param {Host} host
 * @param {WebAssembly.Module} module
 * @param {Command} command
 * @returns {Promise<Uint8Array>}
 */
export async function runCommand(host, module, { args, stdin, directories = [], waitOn }) {
  const [stdout, stderr] = [new File([]), new File([])];
  const streams = [new File(stdin ?? []), stdout, stderr].map((file) => new OpenFile(file));
  const wasi = new WASI(args, [], [...streams, ...directories], { debug: false });
  if (waitOn) {
    host.waitOn({
      imports: waitOn.map((name) => `wasi_snapshot_preview1.${name}`),
      exports: ['_start'],
      // wasi-libc's allocator leaves alone the pages that it did not ask for.
      allocate: ({ memory }, size) => memory.grow(size / PAGE_SIZE) * PAGE_SIZE,
    });
  }
  /** @type {any} */
  const instance = await WebAssembly.instantiate(module, {
    wasi_snapshot_preview1: wasi.wasiImport,
  });
  // `wasi.start` would not wait for `_start`.
  wasi.initialize(instance);
  try {
    await instance.exports._start();
  } catch (error) {
    if (!(error instanceof WASIProcExit && error.code === 0)) {
      throw new Error(`${error}\n${new TextDecoder().decode(stderr.data)}`, { cause: error });
    }
  }
  return stdout.data;
}

/**
 * The workloads of a command that turns its standard input into its standard output.
 * @param {{ args: string[], stdin: string }} command
 * @returns {{ compute: Workload, io: Workload }}
 */
export function filterWorkloads({ args, stdin: text }) {
  const stdin = new TextEncoder().encode(text);
  /** @type {(waitOn?: string[]) => Workload} */
  const workload = (waitOn) => async (host) => {
    const module = await WebAssembly.compile(host.wasm);
    return () => runCommand(host, module, { args, stdin, waitOn });
  };
  return { compute: workload(), io: workload(['fd_read']) };
}
