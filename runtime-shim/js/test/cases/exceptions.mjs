// The object that was thrown is the object that comes back from a legacy handler that suspends.
import {
  assertEqual,
  load,
  loadOriginal,
  promising,
  assertRejects,
  suspending,
  test,
  wat,
} from '../support/suite.mjs';

/** `first` and `second` throw what the host has for them. */
const createGuest = (body) =>
  wat(`(module
    (import "m" "wait" (func $wait))
    (import "m" "first" (func $first))
    (import "m" "second" (func $second))
    (import "m" "plain" (func $plain))
    (import "m" "tag" (tag $tag (param i32)))
    (func $swallow try (call $second) catch_all end)
    (func $swallow_own try (throw $tag (i32.const 1)) catch_all end)
    (func $finally try (call $first) catch_all (call $plain) rethrow 0 end)
    (func (export "run") ${body}))`);

const createHandler = (code, clause = 'catch_all', call = '$first') =>
  `try (call ${call}) ${clause} ${code} (call $wait) rethrow 0 end`;

const handlers = {
  'only suspends': createHandler(''),
  'catches the tag': createHandler('(drop)', 'catch $tag'),
  'suspends twice': createHandler('(call $wait)'),
  'calls a plain import first': createHandler('(call $plain)'),
  'follows one that called a plain import': createHandler('', 'catch_all', '$finally'),
  'swallows an equal exception': createHandler('try (call $second) catch_all end'),
  'swallows an equal exception in a callee': createHandler('(call $swallow)'),
  'swallows an equal exception of the guest': createHandler('(call $swallow_own)'),
  'swallows an equal exception after suspending': createHandler('(call $wait) (call $swallow)'),
  'suspends while swallowing an equal exception': createHandler(
    'try (call $second) catch_all (call $wait) end',
  ),
  'follows a swallowed equal exception': `(call $swallow) ${createHandler('')}`,
  'rethrows from an inner handler':
    'try (call $first) catch_all try (call $second) catch_all (call $wait) rethrow 1 end end',
  'is the inner of two': `try (call $second) catch_all ${createHandler('')} end`,
  'follows one that swallowed an equal exception': `try
    try (call $first) catch_all (call $swallow) rethrow 0 end
    catch_all (call $wait) rethrow 0 end`,
};

const forwarder = wat('(module (import "m" "f" (func $f)) (func (export "f") (call $f)))');

const library = wat(`(module (import "m" "f" (func $f)) (import "m" "tag" (tag $tag (param i32)))
  (func (export "pass") (call $f))
  (func (export "replace") try (call $f) catch_all (throw $tag (i32.const 2)) end)
  (func (export "swallow") try (call $f) catch_all end (throw $tag (i32.const 2))))`);

const routes = {
  'a plain import': (fail) => fail,
  'a rejection': (fail) => suspending(async () => fail()),
  'another instance': (fail) => load(forwarder, { m: { f: fail } }).f,
  'an untransformed instance': (fail) => loadOriginal(forwarder, { m: { f: fail } }).f,
};

const tag = new WebAssembly.Tag({ parameters: ['i32'] });
const createException = () => new WebAssembly.Exception(tag, [1]);

/** Gives the reason for which `run` rejects. */
async function getReason(source, route, first, second) {
  let suspensions = 0;
  const createThrower = (error) =>
    route(() => {
      throw error;
    });
  const wait = suspending(() => suspensions++);
  const m = { wait, tag, plain() {}, first: createThrower(first), second: createThrower(second) };
  const [reason] = await assertRejects(promising(load(source, { m }).run)());
  assertEqual(suspensions > 0, true);
  return reason;
}

for (const [name, body] of Object.entries(handlers)) {
  const source = createGuest(body);
  test(`a handler that ${name} rethrows the same object`, async () => {
    const mismatches = [];
    for (const [routeName, route] of Object.entries(routes)) {
      for (const create of body.includes('catch $tag')
        ? [createException]
        : [createException, Error]) {
        const first = create();
        const reason = await getReason(source, route, first, create());
        if (reason !== first) mismatches.push(`${create.name} from ${routeName}: ${reason}`);
      }
    }
    assertEqual(mismatches, []);
  });
}

for (const payload of [1, 2]) {
  const source = createGuest(
    `(call $swallow) try (throw $tag (i32.const ${payload})) catch_all (call $wait) rethrow 0 end`,
  );
  test(`the guest's exception with payload ${payload} is not a swallowed one of the host`, async () => {
    for (const route of Object.values(routes)) {
      for (const swallowed of [createException(), new Error()]) {
        const reason = await getReason(source, route, undefined, swallowed);
        assertEqual([reason === swallowed, reason.getArg?.(tag, 0)], [false, payload]);
      }
    }
  });
}

const suspendingHandler = createGuest(handlers['only suspends']);

test('an exception from an untransformed library keeps its tag and payload', async () => {
  const route = (f) => loadOriginal(library, { m: { f, tag } }).pass;
  assertEqual((await getReason(suspendingHandler, route, createException())).getArg(tag, 0), 1);
});

for (const [kind, loadLibrary] of Object.entries({
  transformed: load,
  untransformed: loadOriginal,
})) {
  test(`an exception that the ${kind} library caught does not replace its own`, async () => {
    for (const name of ['replace', 'swallow']) {
      for (const routeName of ['a plain import', 'another instance']) {
        const route = (fail) =>
          loadLibrary(library, { m: { f: routes[routeName](fail), tag } })[name];
        const reason = await getReason(suspendingHandler, route, createException());
        assertEqual([name, routeName, reason.getArg(tag, 0)], [name, routeName, 2]);
      }
    }
  });
}

const exnrefLibrary =
  wat(`(module (import "m" "f" (func $f)) (import "m" "tag" (tag $tag (param i32)))
  (func (export "swallow") (block $out (try_table (catch_all $out) (call $f))) (throw $tag (i32.const 2))))`);

test(
  'nor does one that a try_table caught',
  async () => {
    const route = (f) => load(exnrefLibrary, { m: { f, tag } }).swallow;
    assertEqual((await getReason(suspendingHandler, route, createException())).getArg(tag, 0), 2);
  },
  ['exnref'],
);
