// Transforms WAT with wasm-opt's spellings, and drives the result by hand through Binaryen's ABI.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { getCliPath, getToolPath } from '../support/tools.mjs';

export const [NORMAL, UNWINDING, REWINDING] = [0, 1, 2];

function transformWith(program, wat, flags) {
  const args = ['-', '--asyncify', ...flags, '-o', '-'];
  return execFileSync(program, args, { input: wat, stdio: 'pipe', timeout: 60_000 });
}

const toPassArguments = (keys) => keys.map((key) => `--pass-arg=asyncify-${key}`);

export const transformAsyncify = (wat, ...keys) =>
  transformWith(getCliPath(), wat, toPassArguments(keys));

export function transformWithBinaryen(wat, ...keys) {
  return transformWith(getToolPath('wasm-opt-121'), wat, [
    ...toPassArguments(keys),
    '-O2',
    '-g',
    '-all',
  ]);
}

/** A module that exports a memory and imports `$pause` and `$log`. */
export const wrapInModule = (body, imports = '') => `(module
  (import "env" "pause" (func $pause (param i32) (result i32)))
  (import "env" "log" (func $log (param i32)))
  ${imports}
  (memory (export "memory") 1)
  ${body})`;

/** Expects a trap in a function whose name matches. */
export function assertTrapsIn(name, action) {
  assert.throws(action, (error) => {
    assert.ok(error instanceof WebAssembly.RuntimeError, error);
    assert.match(error.stack.split('\n')[1], name);
    return true;
  });
}

export class Guest {
  /** The address of the buffer in use. */
  buffer = 1024;
  /** What `$pause` returns when it is rewound into. */
  resumeValue = 0;
  /** The arguments of each call of `$pause` and of `$log`. */
  paused = [];
  logged = [];

  constructor(wasm, env = {}) {
    const imports = {
      pause: (value) => this.pause(value),
      log: (value) => this.logged.push(value),
    };
    const module = new WebAssembly.Module(wasm);
    this.exports = new WebAssembly.Instance(module, { env: { ...imports, ...env } }).exports;
    if (this.exports.memory) this.useBuffer(this.buffer, 1000);
  }

  get state() {
    return this.exports.asyncify_get_state();
  }

  get bytes() {
    return new Uint8Array(this.exports.memory.buffer);
  }

  /** The position and the end. */
  get header() {
    return new Uint32Array(this.exports.memory.buffer, this.buffer, 2);
  }

  /** A copy of the used part of the buffer. */
  get saved() {
    return this.bytes.slice(this.buffer + 8, this.header[0]);
  }

  useBuffer(address, size) {
    this.buffer = address;
    this.header.set([address + 8, address + 8 + size]);
  }

  pause(value) {
    this.paused.push(value);
    if (this.state === REWINDING) {
      this.exports.asyncify_stop_rewind();
      return this.resumeValue;
    }
    this.exports.asyncify_start_unwind(this.buffer);
    return 12345;
  }

  /** Calls an export that must suspend, and gives its dummy result. */
  suspend(name, ...args) {
    const result = this.exports[name](...args);
    assert.equal(this.state, UNWINDING);
    this.exports.asyncify_stop_unwind();
    return result;
  }

  rewind(name, resumeValue, ...args) {
    this.resumeValue = resumeValue;
    this.exports.asyncify_start_rewind(this.buffer);
    return this.exports[name](...args);
  }

  /** Runs an export to its end, resuming each pause with ten times its argument. */
  complete(name, ...args) {
    let result = this.exports[name](...args);
    let suspensions = 0;
    for (; this.state === UNWINDING; suspensions++) {
      this.exports.asyncify_stop_unwind();
      result = this.rewind(name, this.paused.at(-1) * 10, ...args);
    }
    assert.equal(this.state, NORMAL);
    return { result, suspensions };
  }
}
