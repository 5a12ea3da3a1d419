// Hands a workload the module to run, and makes chosen imports asynchronous behind its glue's back.
import { waitForNextTask, readBytes } from './platform.mjs';

/** @import { Allocate, AnyFunction, Driver } from './drivers.mjs' */
/** @import { Request } from './serve.mjs' */

/**
 * @typedef {object} Waits
 * @property {boolean} [aside] Leave the exports as they are, for glue that puts each into a table.
 * @property {string[]} imports Each as `module.name`.
 * @property {string[]} exports Those that may reach the imports. They come to return promises.
 * @property {Allocate} allocate Room for Binaryen's frames.
 */

export class Host {
  /** How many times the module has waited for an import. */
  suspensions = 0;
  /** @type {Record<string, Function>} The exports that were wrapped to return promises. */
  promising = {};
  #createDriver;
  #pause;

  /**
   * @param {Request} request
   * @param {(() => Driver) | undefined} createDriver
   */
  constructor(request, createDriver) {
    /** The path of the module to run. */
    this.path = request.wasm;
    this.wasm = readBytes(request.wasm);
    /** The path of the corpus, which a bundled workload cannot find by itself. */
    this.directory = request.directory;
    this.#createDriver = createDriver;
    this.#pause = request.pause === 'task' ? waitForNextTask : () => undefined;
  }

  /**
   * Arranges for the next `WebAssembly.instantiate` to give an instance that waits.
   * Each chosen import then does its work only after the module has suspended.
   * @param {Waits} waits
   * @returns {void}
   */
  waitOn(waits) {
    const driver = this.#createDriver?.();
    if (!driver) return;
    const api = /** @type {any} */ (WebAssembly);
    const { instantiate } = api;
    api.instantiate = async (/** @type {unknown} */ source, /** @type {any} */ imports) => {
      api.instantiate = instantiate;
      const result = await instantiate(source, this.#deferImports(imports, waits, driver));
      const exports = { ...(result.instance ?? result).exports };
      // Listing Emscripten's `GOT.*` proxies would create entries in them.
      const modules = Object.keys(imports).filter((name) => !name.startsWith('GOT.'));
      const memory = [exports, ...modules.map((name) => imports[name])]
        .flatMap((namespace) => Object.values(namespace))
        .find((value) => value instanceof WebAssembly.Memory);
      if (!memory) throw new Error('the module neither exports nor imports a memory');
      driver.attach?.({ exports: { ...exports }, memory, allocate: waits.allocate });
      for (const name of waits.exports) this.promising[name] = driver.promising(exports[name]);
      if (!waits.aside) Object.assign(exports, this.promising);
      return result.instance ? { module: result.module, instance: { exports } } : { exports };
    };
  }

  /**
   * @param {Record<string, any>} imports
   * @param {Waits} waits
   * @param {Driver} driver
   * @returns {Record<string, any>}
   */
  #deferImports(imports, waits, driver) {
    const deferred = { ...imports };
    for (const path of waits.imports) {
      const [module = '', name = ''] = path.split('.');
      /** @type {AnyFunction} */
      const original = imports[module][name];
      const suspending = driver.suspending(async (...args) => {
        await this.#pause();
        this.suspensions++;
        return original(...args);
      });
      deferred[module] = { ...deferred[module], [name]: suspending };
    }
    return deferred;
  }
}
