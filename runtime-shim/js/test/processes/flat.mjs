// Memory stays flat over suspensions, rejections and abandoned calls. `SOAK=10000000` runs longer.
import assert from 'node:assert/strict';
import { Instance, Suspender, Suspending, promising } from 'wasm-suspend';
import { defaultCompanion as companion } from '../../../../dist/abi/companion.js';
import { collectGarbage, compile } from './support.mjs';

const ROUNDS = 10;
const perRound = Number(process.env.SOAK ?? 50_000) / ROUNDS;
const load = (name, f) => new Instance(compile(name), { m: { f } }).exports;

const suspender = new Suspender();
const wrapped = suspender.suspendOnReturnedPromise(async () => 1);
const sums = [
  promising(load('summer', new Suspending(() => 1)).sum),
  suspender.returnPromiseOnSuspend(load('summer', wrapped).sum),
];
const reject = promising(load('holder', new Suspending(() => Promise.reject(1))).run);
const abandon = promising(load('holder', new Suspending(() => new Promise(() => {}))).run);

const heaps = [];
for (let round = 0; round < ROUNDS; round++) {
  for (const sum of sums) assert.equal(await sum(perRound), perRound);
  for (let i = 0; i < perRound; i++) assert.equal(await reject({}).catch((reason) => reason), 1);
  for (let i = 0; i < perRound; i++) abandon({});
  await collectGarbage();
  assert.equal(companion.get_used_bytes(), 0);
  heaps.push(process.memoryUsage().heapUsed + companion.memory.buffer.byteLength);
}
const growth = heaps.at(-1) - heaps[2];
assert.ok(growth < 500_000, `grew by ${growth} bytes`);
