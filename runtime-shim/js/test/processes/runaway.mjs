// Endless recursion that suspends at each level is a stack overflow, and harms no other call.
import assert from 'node:assert/strict';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { defaultCompanion as companion } from '../../../../dist/abi/companion.js';
import { compile } from './support.mjs';

const f = new Suspending(() => 0);
let resume;
const waiting = new Suspending(() => new Promise((resolve) => (resume = resolve)));
const load = (name, m) => new Instance(compile(name), { m }).exports;
const bystander = promising(load('recurser', { f: waiting }).down)(100);

const tables = [0, 1].map(() => new WebAssembly.Table({ element: 'anyfunc', initial: 1 }));
const [first, second] = tables.map((table) => load('runaway', { f, table }));
const isOverflow = /RangeError: Maximum call stack size exceeded/;
await assert.rejects(promising(first.direct)(), isOverflow);
tables[0].set(0, second.indirect);
tables[1].set(0, first.indirect);
await assert.rejects(promising(first.indirect)(), isOverflow);

resume(1);
assert.equal(await bystander, 5051);
assert.equal(await promising(load('recurser', { f }).down)(1000), 500500);
assert.equal(companion.get_used_bytes(), 0);
assert.ok(companion.memory.buffer.byteLength <= 3 * 16 * 2 ** 20);
