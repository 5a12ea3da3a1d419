// The native stack running out at every point of a call.
import { recurser } from '../support/modules.mjs';
import {
  createDeferred,
  assertEqual,
  load,
  promising,
  shimTest,
  suspending,
} from '../support/suite.mjs';

shimTest('an overflow while unwinding or resuming fails that call and no other', async () => {
  const wait = createDeferred();
  const bystander = promising(load(recurser, { m: { f: suspending(() => wait.promise) } }).down)(9);
  const down = promising(load(recurser, { m: { f: suspending(() => 1) } }).down);
  const outcome = (depth) =>
    down(depth).then(
      (sum) => (assertEqual(sum, ((depth * (depth + 1)) / 2 + 1) | 0), 'finished'),
      (error) => (assertEqual(error instanceof RangeError, true), 'overflowed'),
    );
  // The limit moves as the engine optimises, so it is found again and again.
  const seen = new Set();
  for (let round = 0; round < 3; round++) {
    let limit = 0;
    for (let step = 1 << 18; step; step >>= 1) {
      if ((await outcome(limit + step)) === 'finished') limit += step;
    }
    for (let depth = limit - 2; depth < limit + 12; depth++) seen.add(await outcome(depth));
  }
  assertEqual([...seen].sort(), ['finished', 'overflowed']);
  wait.resolve(5);
  assertEqual(await bystander, 50);
});
