// Runs JavaScript that sorts, parses, matches and allocates, and can call a function of the host.
import { serve } from '../harness/serve.mjs';
import { waitForCompilers } from '../harness/compilers.mjs';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant } from 'quickjs-emscripten-core';

/** @import { Host } from '../harness/host.mjs' */

// The package minifies its import and export names.
const [HOST_CALL, CALL, MALLOC] = ['a.s', 'ma', 'v'];

// Calls stay shallow, because Binaryen's build overflows Node 20's stack after about 20.
const library = String.raw`
  const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
  class Tree {
    constructor(depth) {
      this.children = [];
      while (depth && this.children.length < 20) this.children.push(new Tree(depth - 1));
    }
    get size() {
      let size = 1;
      for (const child of this.children) size += child.size;
      return size;
    }
  }
  function* primes(limit) {
    const composite = new Uint8Array(limit);
    for (let i = 2; i < limit; i++) {
      if (composite[i]) continue;
      for (let j = i * i; j < limit; j += i) composite[j] = 1;
      yield i;
    }
  }
  let depth = 0;
  function descend() { depth++; descend(); }`;

// The loop is in the function that calls the host, so it runs in a frame that was resumed.
const work = String.raw`
  let seed = 1, total = 0;
  for (let i = 0; i < 300000; i++) total = (total + (seed = (seed * 75 + 74) % 65537)) | 0;
  for (let i = 0; i < 2000; i++) total += fibonacci(8);
  const people = Array.from({ length: 4000 }, (_, id) => ({ id, name: 'p' + (id * 7919 % 4001) }));
  const text = JSON.stringify(people.sort((a, b) => (a.name < b.name ? -1 : 1)));
  const counts = new Map();
  for (const [digits] of text.matchAll(/\d\d/g)) counts.set(digits, (counts.get(digits) ?? 0) + 1);
  globalThis.output = JSON.stringify([
    total, new Tree(3).size, [...primes(100000)].length,
    JSON.parse(text)[1234], [...counts],
  ]);`;

const hostCalls = `
  const fetchAll = (ids) => ids.map((id) => [ask(id), fibonacci(5)]);
  const pages = Array.from({ length: 200 }, (_, page) => fetchAll([page, page + 1, page * 2]));
  pages.sort(([[a]], [[b]]) => ask(a) % 101 - ask(b) % 101);
  globalThis.output = JSON.stringify(pages);`;

/**
 * @param {Host} host
 * @param {boolean} waits
 * @returns {Promise<{ call: (body: string) => Promise<void>, read: (name: string) => any }>}
 */
async function start(host, waits) {
  if (waits) {
    host.waitOn({
      imports: [HOST_CALL],
      exports: [CALL],
      allocate: (exports, size) => exports[MALLOC](size),
    });
  }
  const quickjs = await newQuickJSWASMModuleFromVariant(
    newVariant(/** @type {any} */ (variant), { wasmBinary: host.wasm.buffer }),
  );
  const context = quickjs.newContext();
  const ask = context.newFunction('ask', (n) => context.newNumber(context.getNumber(n) * 3 + 1));
  context.setProp(context.global, 'ask', ask);
  const evaluate = (/** @type {string} */ code) => context.unwrapResult(context.evalCode(code));
  evaluate(library);
  // The glue's own calls would not wait, so go one layer down.
  const ffi = /** @type {any} */ (quickjs.getFFI());
  const pointer = /** @type {any} */ (context).ctx.value;
  return {
    async call(body) {
      const fn = evaluate(`() => { globalThis.output = ''; ${body} }`);
      await ffi.QTS_Call(pointer, fn.value, context.undefined.value, 0, 0);
      fn.dispose();
    },
    read: (name) => evaluate(name).consume(context.dump),
  };
}

/**
 * @param {Host} host
 * @param {string} body
 * @param {boolean} waits
 * @returns {Promise<() => Promise<string>>}
 */
async function load(host, body, waits) {
  const { call, read } = await start(host, waits);
  return () => call(body).then(() => read('output'));
}

/**
 * Warms the interpreter up, and then recurses until the engine's stack is full.
 * @param {Host} host
 * @param {string} prologue
 * @returns {Promise<() => Promise<number>>}
 */
async function loadDescent(host, prologue) {
  const { call, read } = await start(host, true);
  for (let round = 0; round < 4; round++) await call(prologue + work).then(waitForCompilers);
  return async () => {
    try {
      await call(`${prologue} descend();`);
    } catch (error) {
      if (error instanceof RangeError) return read('depth');
      throw error;
    }
    throw new Error("QuickJS's own stack ran out before the engine's");
  };
}

await serve({
  compute: (host) => load(host, work, false),
  early: (host) => load(host, `ask(0); ${work}`, true),
  io: (host) => load(host, hostCalls, true),
  depth: (host) => loadDescent(host, ''),
  depthAfterSuspension: (host) => loadDescent(host, 'ask(0);'),
});
