// Fills, indexes, joins and updates a database in a file of a JavaScript VFS.
import { serve } from '../harness/serve.mjs';
import createModule from 'wa-sqlite/dist/wa-sqlite.mjs';
import { Factory } from 'wa-sqlite';
import { MemoryVFS } from 'wa-sqlite/src/examples/MemoryVFS.js';

/** @import { Host } from '../harness/host.mjs' */

// The package minifies its import and export names.
const [READ, WRITE, NOW] = ['a.Q', 'a.P', 'a.e'];
const [PREPARE, STEP, FINALIZE] = ['ya', 'za', 'Ca'];

/** @type {(count: number) => string} */
const numbers = (count) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;

/** @type {(cachedPages: number) => string} */
const shop = (cachedPages) => `
  ATTACH 'shop.db' AS shop;
  PRAGMA shop.cache_size = ${cachedPages};
  CREATE TABLE shop.customer(id INTEGER PRIMARY KEY, name TEXT, city TEXT);
  CREATE TABLE shop.sale(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
  ${numbers(2000)} INSERT INTO customer
    SELECT i, printf('customer %x', i * 2654435761 % 1000003), 'city ' || (i * 31 % 47) FROM n;
  ${numbers(20000)} INSERT INTO sale
    SELECT i, 1 + i * 7919 % 2000, i * 104729 % 10007 / 100.0, hex(i * i) FROM n;
  CREATE INDEX shop.sale_by_customer ON sale(customer, amount);
  SELECT city, count(*), round(sum(amount), 2), max(note)
    FROM customer JOIN sale ON sale.customer = customer.id GROUP BY city ORDER BY 3 DESC;
  UPDATE sale SET amount = amount * 1.1, note = lower(note) || '!' WHERE id % 7 = 0;
  DELETE FROM sale WHERE note LIKE '%3939%';
  SELECT name, rank() OVER (ORDER BY total DESC)
    FROM (SELECT customer, sum(amount) AS total FROM sale GROUP BY customer)
    JOIN customer ON id = customer ORDER BY 2, 1 LIMIT 20;
  PRAGMA shop.integrity_check;
  DETACH shop;`;

// SQLite reads the clock once a statement, from within its bytecode loop.
const clockThenCount = `${numbers(150000)}
  SELECT count(*), sum(i * i % 1009), max(printf('%x', i)) FROM n WHERE julianday('now') > i`;

/**
 * @param {Host} host
 * @param {string} sql
 * @param {string[]} [imports] Those to wait on.
 * @returns {Promise<() => Promise<string>>}
 */
async function load(host, sql, imports) {
  if (imports) {
    const exports = [PREPARE, STEP, FINALIZE];
    host.waitOn({ imports, exports, allocate: (_, size) => module._malloc(size) });
  }
  const module = await createModule({ wasmBinary: host.wasm });
  const sqlite = Factory(module);
  const files = new MemoryVFS();
  sqlite.vfs_register(/** @type {any} */ (files), true);
  // The file is attached instead, because the glue frees a file name's stack space without waiting.
  const database = await sqlite.open_v2(':memory:');
  return async () => {
    files.mapNameToFile.clear();
    /** @type {unknown[]} */
    const rows = [];
    await sqlite.exec(database, sql, (/** @type {unknown[]} */ row) => rows.push(row));
    return rows.join('\n');
  };
}

await serve({
  compute: (host) => load(host, shop(2000)),
  early: (host) => load(host, clockThenCount, [NOW]),
  io: (host) => load(host, shop(16), [READ, WRITE]),
});
