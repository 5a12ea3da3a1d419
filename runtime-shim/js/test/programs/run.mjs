// Runs two programs that were built for native JSPI, through their own glue, in Node or a browser.
import 'wasm-suspend/polyfill';

const waitForTask = () => new Promise((resolve) => setTimeout(resolve));

async function runSqlite({ directory, wasmBinary }) {
  const [{ default: createModule }, { Factory }, { MemoryAsyncVFS }] = await Promise.all(
    ['dist/wa-sqlite-jspi.mjs', 'src/sqlite-api.js', 'src/examples/MemoryAsyncVFS.js'].map(
      (file) => import(`${directory}/${file}`),
    ),
  );
  const waits = { reads: 0, writes: 0 };
  class SlowVFS extends MemoryAsyncVFS {
    async jRead(...args) {
      await waitForTask();
      waits.reads++;
      return super.jRead(...args);
    }
    async jWrite(...args) {
      await waitForTask();
      waits.writes++;
      return super.jWrite(...args);
    }
  }
  const module = await createModule({ wasmBinary });
  const sqlite = Factory(module);
  sqlite.vfs_register(new SlowVFS('slow', module), true);
  const rows = [];
  for (const sql of [
    `create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
     select i, printf('%050d', i) as text from n`,
    'select count(*), sum(i), sum(length(text)) from t',
  ]) {
    const db = await sqlite.open_v2('test.db');
    await sqlite.exec(db, sql, (row) => rows.push(row));
    await sqlite.close(db);
  }
  return { rows, ...waits };
}

async function runCpp({ glue }) {
  const lines = [];
  let waits = 0;
  const { default: createModule } = await import(glue);
  await new Promise((resolve, reject) => {
    const double = async (value) => (await waitForTask(), waits++, 2 * value);
    const print = (line) => lines.push(line) === 4 && resolve();
    createModule({ double, print, onAbort: reject }).catch(reject);
  });
  return { lines, waits };
}

export const runPrograms = async (locations) => ({
  sqlite: await runSqlite(locations.sqlite),
  cpp: await runCpp(locations.cpp),
});
