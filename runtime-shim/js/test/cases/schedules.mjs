// Seeded random schedules of overlapping, nested and rejected calls. Each gives a log of everything
// that happened, in order, which must equal the native one.
import {
  createDeferred,
  load,
  promising,
  suspending,
  test,
  waitTicks,
  wat,
} from '../support/suite.mjs';

const worker = wat(`(module
  (import "m" "wait" (func $wait (param i32) (result i32)))
  (import "m" "plain" (func $plain (param i32) (result i32)))
  (import "m" "next" (func $next (param i32 i32) (result i32)))
  (global $shared (mut i32) (i32.const 0))
  (func $work (export "work") (param $id i32) (param $plan i32) (result i32) (local $rest i32)
    (if (i32.eqz (local.get $plan)) (then (return (global.get $shared))))
    (local.set $rest (i32.shr_u (local.get $plan) (i32.const 3)))
    (global.set $shared (i32.add (i32.mul (global.get $shared) (i32.const 3)) (local.get $id)))
    (block $wait (block $plain (block $deeper (block $next (block $catch (block $rethrow
      (br_table $wait $wait $wait $plain $deeper $next $catch $rethrow
        (i32.and (local.get $plan) (i32.const 7))))
      try (return (call $work (local.get $id) (local.get $rest)))
      catch_all (drop (call $wait (local.get $id))) rethrow 0 end)
      try (return (call $work (local.get $id) (local.get $rest)))
      catch_all (return (call $wait (local.get $id))) end)
      (return (i32.xor (call $next (local.get $id) (local.get $rest)) (local.get $plan))))
      (return (i32.sub (call $work (local.get $id) (local.get $rest)) (call $wait (local.get $id)))))
      (return (i32.add (call $plain (local.get $id)) (call $work (local.get $id) (local.get $rest)))))
    (i32.add (call $wait (local.get $id)) (call $work (local.get $id) (local.get $rest)))))`);

async function runSchedule(seed) {
  const random = (bound) => (
    (seed = (Math.imul(seed, 1103515245) + 12345) >>> 0),
    (seed >>> 8) % bound
  );
  const pick = (choices) => choices[random(choices.length)];
  const log = [];
  const waits = [];
  const describe = (error) => (error instanceof Error ? error.name : error);
  let calls = 0;
  let pending = 0;

  function start() {
    if (calls >= 30) return 0;
    const id = ++calls;
    pending++;
    const result = promising(pick(instances).work)(id, random(1 << 21));
    result
      .then(
        (value) => `= ${value}`,
        (error) => `threw ${describe(error)}`,
      )
      .then((outcome) => log.push(`${id} ${outcome}`, --pending));
    return result;
  }

  function callSynchronously(id) {
    try {
      return pick(instances).work(id, random(64));
    } catch (error) {
      log.push(`caught ${describe(error)}`);
      if (random(2)) throw error;
    }
  }

  const later = () => (waits.push(createDeferred()), waits.at(-1).promise);
  const resumeStrategies = [
    later,
    later,
    later,
    () => random(99),
    async () => random(99),
    () => ({ then: (resolve) => resolve(random(99)) }),
    () => Promise.reject(`reason ${random(99)}`),
    () => (Promise.resolve().then(() => log.push('job')), 1),
    () => (random(3) ? 0 : JSON.parse('')),
    start,
    callSynchronously,
  ];
  const wait = suspending((id) => (log.push(`${id} waits`), pick(resumeStrategies)(id)));
  const plain = (id) => (
    log.push(`${id} calls`),
    pick([() => 1, () => (start(), 2), callSynchronously])(id)
  );
  const instances = [load(worker, { m: { wait, plain, next: () => 0 } })];
  instances.push(load(worker, { m: { wait, plain, next: instances[0].work } }));

  while (calls < 30 || pending) {
    if (random(3) === 0) start();
    const [next] = waits.splice(random(waits.length || 1), 1);
    if (random(6)) next?.resolve(random(99));
    else next?.reject(`late ${random(99)}`);
    await waitTicks(random(3));
    if (log.push('step') > 1e5) throw new Error('a call never ended');
  }
  return log;
}

for (let first = 0; first < 200; first += 50) {
  test(`random schedules from seed ${first}`, async () => {
    const logs = [];
    for (let seed = first; seed < first + 50; seed++) logs.push((await runSchedule(seed)).join());
    if (logs.join().split('waits').length < 2000) throw new Error('too few suspensions');
    return logs;
  });
}
