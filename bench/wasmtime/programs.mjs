// The programs of the corpus that run on wasmtime, as `src/program.rs` reads them.
import { commands } from '../../corpus/inputs/commands.mjs';

const WASI = 'wasi_snapshot_preview1';

// It writes first, so all the rest runs in a frame that was resumed.
const lua = `
  io.write('started'); io.flush()
  local function queens(n, row, columns)
    if row > n then return 1 end
    local count = 0
    for column = 1, n do
      local free = true
      for r = 1, row - 1 do
        if columns[r] == column or math.abs(columns[r] - column) == row - r then free = false end
      end
      if free then columns[row] = column; count = count + queens(n, row + 1, columns) end
    end
    return count
  end
  local checksum = 0
  for i = 1, 2000000 do checksum = (checksum * 31 + i) % 1000003 end
  local lines, counts = {}, {}
  for i = 1, 20000 do lines[i] = ('%d:%o'):format(i * 4099 % 20011, i) end
  table.sort(lines)
  for key in table.concat(lines, ' '):gmatch('(%d%d):') do counts[key] = (counts[key] or 0) + 1 end
  return queens(8, 1, {}) .. ' ' .. checksum .. ' ' .. lines[777] .. ' ' .. counts['42']`;

// Reading the clock suspends it inside its bytecode loop, which then fills the table.
const fill = `
  CREATE TABLE trip(id INTEGER PRIMARY KEY, station TEXT, minutes INTEGER);
  WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
  INSERT INTO trip SELECT i, printf('s%d', i * 613 % 997), i * i % 181 FROM n
    WHERE julianday('now') > i;
  CREATE INDEX by_station ON trip(station, minutes);
  UPDATE trip SET minutes = minutes + length(station) WHERE id % 5 = 0`;
const query = `
  SELECT group_concat(line) FROM (
    SELECT a.station || '=' || sum(b.minutes) AS line FROM trip a JOIN trip b ON b.id = a.minutes
    GROUP BY a.station ORDER BY sum(b.minutes) DESC, 1 LIMIT 50)`;

/** @type {(name: keyof typeof commands) => () => object} */
const command = (name) => () => ({
  ...commands[name](),
  memory: 'memory',
  waitOn: [WASI, 'fd_read'],
});

const [first, second] = [{ result: 0 }, { result: 1 }];

/** @type {Record<string, () => object>} */
export const tasks = {
  // The package minifies its names.
  sqlite: () => ({
    memory: 'ta',
    waitOn: ['a', 'e'],
    library: {
      initialize: 'ua',
      malloc: 'tb',
      resizeHeap: ['a', 'o'],
      script: [
        ['tb', [4]],
        ['tb', [4]],
        ['Db', [0, 0]], // main, which initialises SQLite
        ['qb', [':memory:', first, 6, 0]], // sqlite3_open_v2, to read, write and create
        ['ib', [{ load: 0 }, fill, 0, 0, 0]], // sqlite3_exec
        ['ya', [{ load: 0 }, query, -1, second, 0]], // sqlite3_prepare_v2
        ['za', [{ load: 1 }]], // sqlite3_step
        ['Ya', [{ load: 1 }, 0]], // sqlite3_column_text
      ],
    },
  }),
  lua: () => ({
    memory: 'memory',
    waitOn: [WASI, 'fd_write'],
    library: {
      initialize: '__wasm_call_ctors',
      malloc: 'malloc',
      resizeHeap: ['env', 'emscripten_resize_heap'],
      script: [
        ['luaL_newstate', []],
        ['luaL_openlibs', [first]],
        ['luaL_loadstring', [first, lua]],
        ['lua_callk', [first, 0, 1, 0, 0]],
        ['lua_tolstring', [first, -1, 0]],
      ],
    },
  }),
  boolector: command('boolector'),
  usvg: command('usvg'),
};
