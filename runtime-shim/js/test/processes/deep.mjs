// Ten thousand frames suspend, and a rejection passes through them all.
import assert from 'node:assert/strict';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { compile } from './support.mjs';

const results = [async () => 1, () => Promise.reject(new SyntaxError())];
const f = new Suspending(() => results.shift()());
const down = promising(new Instance(compile('recurser'), { m: { f } }).exports.down);
assert.equal(await down(10_000), 50005001);
await assert.rejects(down(10_000), SyntaxError);
