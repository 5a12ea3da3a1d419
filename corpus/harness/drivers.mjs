// The ways to make a module wait, behind one interface, so that a workload is written once.

/** @typedef {(...args: any[]) => any} AnyFunction */

/**
 * Drives one instance.
 * @typedef {object} Driver
 * @property {(fn: AnyFunction) => any} suspending Makes an import of an asynchronous function.
 * @property {(fn: AnyFunction) => AnyFunction} promising Lets an export wait for such imports.
 * @property {(guest: Guest) => void} [attach] Called after instantiation.
 */

/** @typedef {{ exports: any, memory: WebAssembly.Memory, allocate: Allocate }} Guest */

/**
 * Takes bytes of the guest's memory for good, and gives their address.
 * @typedef {(exports: any, size: number) => number} Allocate
 */

/**
 * - `none`: nothing waits, and imports stay synchronous.
 * - `shim`: our polyfill, for a transformed module.
 * - `package`: the same through the package's own `instantiate`, without the polyfill.
 * - `native`: the engine's JSPI, for an original module.
 * - `asyncify`: Binaryen's ABI.
 * @typedef {'none' | 'shim' | 'package' | 'native' | 'asyncify'} DriverName
 */

/** @returns {Driver} */
function createJspiDriver() {
  const { Suspending, promising } = /** @type {any} */ (WebAssembly);
  return { suspending: (fn) => new Suspending(fn), promising };
}

/**
 * The leanest host for Binaryen's ABI: one call at a time, no checks, and the state in JavaScript.
 * @returns {Driver}
 */
function createAsyncifyDriver() {
  const bufferSize = 1 << 20;
  /** @type {any} */
  let exports;
  /** @type {Guest} */
  let guest;
  /** @type {Promise<unknown> | undefined} */
  let awaited;
  /** @type {unknown} */
  let result;
  let buffer = 0;
  let rewinding = false;

  /** @returns {number} */
  function createBuffer() {
    const address = guest.allocate(exports, bufferSize);
    new Uint32Array(guest.memory.buffer, address).set([address + 8, address + bufferSize]);
    return address;
  }

  return {
    attach(instantiated) {
      guest = instantiated;
      exports = guest.exports;
    },
    suspending:
      (fn) =>
      (/** @type {unknown[]} */ ...args) => {
        if (rewinding) {
          rewinding = false;
          exports.asyncify_stop_rewind();
          return result;
        }
        // Not before now: the guest's allocator may not be ready at instantiation.
        buffer ||= createBuffer();
        awaited = fn(...args);
        exports.asyncify_start_unwind(buffer);
        return 0;
      },
    promising:
      (fn) =>
      async (...args) => {
        let value = fn(...args);
        while (awaited) {
          exports.asyncify_stop_unwind();
          result = await awaited;
          awaited = undefined;
          rewinding = true;
          exports.asyncify_start_rewind(buffer);
          value = fn(...args);
        }
        return value;
      },
  };
}

/**
 * Prepares this process for a driver, and gives a way to make one for each instance.
 * @param {DriverName} name
 * @returns {Promise<(() => Driver) | undefined>}
 */
export async function loadDriver(name) {
  // By path, since within this directory `wasm-suspend/polyfill` would need a copy of the package.
  if (name === 'shim') await import('../../dist/polyfill.js');
  if (name === 'package') {
    const { Suspending, instantiate, promising } = await import('../../dist/index.js');
    // This is where the glue and the host look for them.
    Object.assign(WebAssembly, { Suspending, instantiate, promising });
  }
  return {
    none: undefined,
    shim: createJspiDriver,
    package: createJspiDriver,
    native: createJspiDriver,
    asyncify: createAsyncifyDriver,
  }[name];
}
