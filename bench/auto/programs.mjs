// Large programs, each started by its own unchanged glue, up to its first result.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const packages = fileURLToPath(new URL('../../corpus/node_modules', import.meta.url));
const require = createRequire(import.meta.url);

/**
 * @typedef {object} Program
 * @property {string} wasm The path of its module.
 * @property {(wasm: string) => Promise<number>} start Computes 42 with the module at a path.
 */

/** @type {Record<string, Program>} */
export const programs = {
  pyodide: {
    wasm: join(packages, 'pyodide/pyodide.asm.wasm'),
    async start(wasm) {
      const { loadPyodide } = require(join(packages, 'pyodide'));
      const python = await loadPyodide({ indexURL: dirname(wasm) });
      return python.runPython('21 * 2');
    },
  },
  duckdb: {
    wasm: join(packages, '@duckdb/duckdb-wasm/dist/duckdb-eh.wasm'),
    async start(wasm) {
      const duckdb = require(join(packages, '@duckdb/duckdb-wasm/dist/duckdb-node-blocking.cjs'));
      const bundles = { mvp: { mainModule: wasm }, eh: { mainModule: wasm } };
      const logger = new duckdb.VoidLogger();
      const database = await duckdb.createDuckDB(bundles, logger, duckdb.NODE_RUNTIME);
      await database.instantiate();
      return database.connect().query('SELECT 21 * 2 AS answer').get(0).answer;
    },
  },
};
