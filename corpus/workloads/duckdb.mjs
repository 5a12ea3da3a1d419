// Loads a CSV file from disk, and aggregates, joins and ranks its rows.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serve } from '../harness/serve.mjs';
import { seeded, times } from '../inputs/random.mjs';

/** @import { Host } from '../harness/host.mjs' */

const duckdb = createRequire(import.meta.url)('@duckdb/duckdb-wasm/dist/duckdb-node-blocking.cjs');

const tempDirectory = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
process.on('exit', () => rmSync(tempDirectory, { recursive: true }));
const csv = join(tempDirectory, 'sales.csv');
const random = seeded();
const sales = times(60000, (id) => `${id},customer ${random(2000)},${random(47)},${random(10000)}`);
writeFileSync(csv, ['id,customer,city,amount', ...sales].join('\n'));

const loadSales = `CREATE OR REPLACE TABLE sale AS FROM read_csv('sales.csv', buffer_size = 65536)`;
const report = `
  WITH spender AS (SELECT customer, sum(amount) AS total FROM sale GROUP BY customer)
  SELECT city, count(DISTINCT customer), median(amount), max(total)::VARCHAR,
    rank() OVER (ORDER BY sum(amount), city)
  FROM sale JOIN spender USING (customer) WHERE customer LIKE '%1%' GROUP BY city ORDER BY city`;

/**
 * Runs a statement and waits for it, which the glue's `query` would not.
 * @param {Host} host
 * @param {any} module Emscripten's.
 * @param {number} connection
 * @param {string} sql
 * @returns {Promise<void>}
 */
async function runWaiting(host, module, connection, sql) {
  // The response is three doubles: a status, and the address and length of the result or error.
  const response = module._malloc(24 + sql.length + 1);
  module.stringToUTF8(sql, response + 24, sql.length + 1);
  const run = host.promising.duckdb_web_query_run ?? module._duckdb_web_query_run;
  await run(response, connection, response + 24);
  const [status, address, length] = module.HEAPF64.subarray(response / 8);
  module._free(response);
  if (status !== 0) throw new Error(duckdb.readString(module, address, length));
}

/**
 * @param {Host} host
 * @param {boolean} waits
 * @returns {Promise<() => Promise<string>>}
 */
async function load(host, waits) {
  const bundle = { mainModule: host.path };
  const database = await duckdb.createDuckDB(
    { mvp: bundle, eh: bundle },
    new duckdb.VoidLogger(),
    duckdb.NODE_RUNTIME,
  );
  if (waits) {
    host.waitOn({
      imports: ['env.duckdb_web_fs_file_read'],
      exports: ['duckdb_web_query_run'],
      aside: true,
      allocate: ({ malloc }, size) => malloc(size),
    });
  }
  await database.instantiate();
  database.registerFileURL('sales.csv', csv, duckdb.DuckDBDataProtocol.NODE_FS, true);
  const connection = database.connect();
  return async () => {
    await connection.useUnsafe((/** @type {any} */ { mod }, /** @type {number} */ handle) =>
      runWaiting(host, mod, handle, loadSales),
    );
    return connection.query(report).toArray().join('\n');
  };
}

await serve({ compute: (host) => load(host, false), io: (host) => load(host, true) });
