// Runs Lua that sorts, matches, allocates and raises errors, and can write and read a file.
import { serve } from '../harness/serve.mjs';
import wasmoon from 'wasmoon';

/** @import { Host } from '../harness/host.mjs' */

const work = `
  local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
  local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
  local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
  local seed, total = 1, 0
  for _ = 1, 1000000 do seed = (seed * 75 + 74) % 65537; total = total + seed end
  local words = {}
  for i = 1, 10000 do words[i] = string.format('w%x', i * 7919 % 10007) end
  table.sort(words, function(a, b) return a > b end)
  local text, vowels = table.concat(words, ' '):gsub('[ae]', string.upper)
  local Vector = {}
  Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
  local sum = setmetatable({ x = 0, y = 0 }, Vector)
  for i = 1, 50000 do sum = sum + { x = math.sqrt(i), y = i % 3 } end
  local _, message = pcall(error, 'caught', 0)
  return table.concat({ total, fibonacci(26), size(tree(14)), vowels, sum.x, sum.y, message,
    text:sub(1, 200) }, ' ')`;

const writeOnce = `local log = io.open('/log', 'w'); log:write('started'); log:close()`;

const writeAndRead = `
  local file = assert(io.open('/records', 'w'))
  for i = 1, 1000 do file:write(i, ',', string.rep('x', i % 90), '\\n'):flush() end
  file:close()
  local lengths = {}
  for line in io.lines('/records') do lengths[#lengths + 1] = #line end
  return table.concat(lengths, ' ')`;

/**
 * @param {Host} host
 * @param {string} script
 * @param {boolean} waits
 * @returns {Promise<() => Promise<string>>}
 */
async function load(host, script, waits) {
  if (waits) {
    host.waitOn({
      imports: ['wasi_snapshot_preview1.fd_read', 'wasi_snapshot_preview1.fd_write'],
      exports: ['lua_callk'],
      allocate: ({ malloc }, size) => malloc(size),
    });
  }
  const { global } = await new wasmoon.LuaFactory(host.path).createEngine();
  return async () => {
    global.loadString(script);
    // A protected call would go through `invoke_vii`, a JavaScript frame, which cannot suspend.
    await global.lua.lua_callk(global.address, 0, 1, 0, null);
    const output = global.getValue(-1);
    global.pop();
    return output;
  };
}

await serve({
  compute: (host) => load(host, work, false),
  early: (host) => load(host, writeOnce + work, true),
  io: (host) => load(host, writeAndRead, true),
});
