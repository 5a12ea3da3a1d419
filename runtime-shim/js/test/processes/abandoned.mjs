// Calls that can never resume release their frames, references and C stacks, and instances that
// nobody holds are collected.
import assert from 'node:assert/strict';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { defaultCompanion as companion } from '../../../../dist/abi/companion.js';
import { collectGarbage, compile } from './support.mjs';

const never = new Suspending(() => new Promise(() => {}));
const load = (name, f, more) => new Instance(compile(name), { m: { f, g() {}, ...more } }).exports;
const countLive = (references) => references.filter((reference) => reference.deref()).length;
const createWeakRefs = (count, make) => Array.from({ length: count }, () => new WeakRef(make()));

let resolve;
const waiting = new Suspending(() => new Promise((given) => (resolve = given)));
const survivor = promising(load('holder', waiting).run)({ name: 'survivor' });
const before = companion.get_used_bytes();

const hold = promising(load('holder', never).run);
const promises = [];
const held = createWeakRefs(200, () => {
  const object = {};
  promises.push(hold(object));
  return object;
});
assert.ok(companion.get_used_bytes() > before);
await collectGarbage();
assert.deepEqual([companion.get_used_bytes(), countLive(held), promises.length], [before, 0, 200]);
resolve();
assert.equal((await survivor).name, 'survivor');

const program = load('c', never);
const sizes = new Set();
for (let round = 0; round < 4; round++) {
  for (let i = 0; i < 5; i++) promising(program.run)(i);
  await collectGarbage();
  if (round) sizes.add(program.heap_end.value);
}
assert.equal(sizes.size, 1);

// A large instance's escaping functions are registered late, which must still work after a collection.
const entry = load('large', new Suspending(() => 1)).table.get(500);
await collectGarbage();
assert.equal(await promising(entry)(), 501);

const instances = ['large', 'c', 'holder'].flatMap((name) =>
  createWeakRefs(5, () => {
    // The import holds the resolver, so the instance holds the pending call.
    const resolvers = [];
    const exports = load(name, new Suspending(() => new Promise((r) => resolvers.push(r))));
    if (exports.run) for (const x of [1, 2]) promising(exports.run)(x);
    return resolvers;
  }),
);
await collectGarbage();
// An engine's inline caches may hold the latest few.
assert.ok(countLive(instances) <= 2, `${countLive(instances)} instances are alive`);
