// When the frame memory cannot grow, the call that needs it fails and the others go on.
import assert from 'node:assert/strict';
import { Instance, Suspending, promising } from 'wasm-suspend';
import { defaultCompanion as companion } from '../../../../dist/abi/companion.js';
import { compile } from './support.mjs';

const f = new Suspending(() => 1);
const down = promising(new Instance(compile('recurser'), { m: { f } }).exports.down);
const outcomes = await Promise.allSettled(Array.from({ length: 200 }, () => down(2000)));
const failed = outcomes.filter(({ reason }) => reason);
assert.ok(failed.length > 0 && failed.length < 200, `${failed.length} failed`);
for (const { value, reason } of outcomes) {
  if (reason) assert.match(String(reason), /RuntimeError: .*frame memory cannot grow/);
  else assert.equal(value, 2001001);
}
assert.deepEqual([await down(2000), companion.get_used_bytes()], [2001001, 0]);
