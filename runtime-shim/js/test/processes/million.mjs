// A million calls can be pending.
import assert from 'node:assert/strict';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { compile } from './support.mjs';

const f = new Suspending(() => 1);
const down = promising(new Instance(compile('recurser'), { m: { f } }).exports.down);
const calls = Array.from({ length: 1e6 }, (_, i) => down(i % 3));
for (const [i, call] of calls.entries()) assert.equal(await call, [1, 2, 4][i % 3]);
