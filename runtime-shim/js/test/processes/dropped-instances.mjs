// Short-lived instances are collected, though a long-lived one has called them or shares their table.
import assert from 'node:assert/strict';
import 'wasm-suspend/polyfill';
import { collectGarbage, compile } from './support.mjs';

const { Instance, Suspending, promising } = WebAssembly;
const COUNT = 50;
const modules = Object.fromEntries(
  ['plugin', 'large', 'c', 'forwarder'].map((name) => [name, compile(name)]),
);
const createTable = () => new WebAssembly.Table({ element: 'anyfunc', initial: 1 });
const table = createTable();
const host = promising(new Instance(compile('table-caller'), { m: { table } }).exports.run);

async function callThroughTable(fn) {
  table.set(0, fn);
  const result = await host();
  table.set(0, null);
  return result;
}

const load = (name, f, table = createTable()) =>
  new Instance(modules[name], { m: { f, table, g() {} } }).exports;

/** Each uses a new instance whose import is `f`. */
const uses = {
  'imports the table': async (f) =>
    assert.equal(await promising(load('plugin', f, table).run)(), 1),
  'was called through it': async (f) =>
    assert.equal(await callThroughTable(load('plugin', f).run), 2),
  'has many functions': async (f) =>
    assert.equal(await callThroughTable(load('large', f).table.get(9)), 11),
  'was never called': (f) => void load('large', f),
  'had overlapping calls': (f) => Promise.all([1, 2].map(promising(load('c', f).run))),
  'was imported': (f) => promising(load('forwarder', load('plugin', f).run).run)(),
};

// There a table keeps every instance that imports it, transformed or not.
if (process.version.startsWith('v20.')) delete uses['imports the table'];

for (const [name, use] of Object.entries(uses)) {
  const references = [];
  for (let index = 0; index < COUNT; index++) {
    const callback = () => 1;
    references.push(new WeakRef(callback));
    await use(new Suspending(callback));
  }
  await collectGarbage();
  const liveCount = references.filter((reference) => reference.deref()).length;
  // An engine's inline caches may hold the latest few.
  assert.ok(liveCount <= 2, `${liveCount} instances are alive, each of which ${name}`);
}
