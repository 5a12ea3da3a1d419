// A module of interface version 1 runs beside one of version 2, but no call suspends through both.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Instance, Suspending, instantiate, promising } from 'wasm-suspend';
import { compile } from './support.mjs';

let suspensions = 0;
const file = new URL('../../../../fixtures/stored/1/linked-import.0.wasm', import.meta.url);
const get = new Suspending(() => ++suspensions / 2);
const { scale } = (await instantiate(readFileSync(file), { wait: { get } })).instance.exports;
const { run } = new Instance(compile('scaler'), { m: { scale } }).exports;
await assert.rejects(promising(run)(3), /version 1 and 2; transform the older module again/);
assert.deepEqual([await promising(scale)(3), suspensions], [1.5, 1]);
