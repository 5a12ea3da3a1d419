// Runs the scripts of fixtures/shim, whose README gives the format.
import {
  createDeferred,
  assertEqual,
  load,
  promising,
  suspending,
  test,
  waitTicks,
  wat,
} from './suite.mjs';

const objects = {};

function parseValue(word) {
  const [type, text] = word.split(':');
  if (type === 'extern') return text === 'null' ? null : (objects[text] ??= { number: text });
  return type === 'i64' ? BigInt(text) : Number(text);
}

/** Results as JavaScript has them. */
const packResults = (values) => (values.length > 1 ? values : values[0]);

async function runFixtureScript(script, modules) {
  const calls = {};
  let current;
  const suspend = (name, args) => (current.wait = { name, args, ...createDeferred() }).promise;
  const wait = new Proxy({}, { get: (_, name) => suspending((...args) => suspend(name, args)) });
  const imports = { wait };
  let exports;
  for (const { name, source } of modules) exports = imports[name] = load(source, imports);

  function settle(how, value) {
    const { wait } = current;
    current.wait = undefined;
    wait[how](value);
  }

  const commands = {
    start([name, ...words]) {
      const call = current;
      promising(exports[name])(...words.map(parseValue)).then(
        (value) => (call.returned = [value]),
        (error) => (call.error = error),
      );
    },
    waits([name, ...words]) {
      if (current.error) throw current.error;
      assertEqual([current.wait.name, current.wait.args], [name, words.map(parseValue)]);
    },
    resume: (words) => settle('resolve', packResults(words.map(parseValue))),
    throw: ([tag, ...words]) =>
      settle('reject', new WebAssembly.Exception(exports[tag], words.map(parseValue))),
    returns(words) {
      if (current.error) throw current.error;
      assertEqual(current.returned, [packResults(words.map(parseValue))]);
    },
    throws([tag, ...words]) {
      assertEqual(current.error.is(exports[tag]), true);
      words.forEach((word, i) =>
        assertEqual(current.error.getArg(exports[tag], i), parseValue(word)),
      );
    },
    traps: () => assertEqual(current.error instanceof WebAssembly.RuntimeError, true),
  };

  for (const [command, name, ...words] of script) {
    if (command === 'call') {
      const split = words.indexOf('=');
      const actual = exports[name](...words.slice(0, split).map(parseValue));
      assertEqual(actual, packResults(words.slice(split + 1).map(parseValue)));
    } else if (command !== 'needs') {
      current = calls[name] ??= {};
      commands[command](words);
      await waitTicks();
    }
  }
}

/** Each file comes with the modules that each earlier release made of it, in hexadecimal. */
export function addFixtures(files) {
  for (const [file, text, stored] of files) {
    const script = [...text.matchAll(/^;;>(.*)/gm)].map(([, line]) => line.trim().split(/\s+/));
    const needs = script.flatMap(([command, ...words]) => (command === 'needs' ? words : []));
    const add = (title, flagsFor, moreNeeds = [], old = []) => {
      const modules = text
        .split(/^(?=\(module)/m)
        .slice(1)
        .map((part, index) => ({
          name: /^\(module \$(\w+)/.exec(part)?.[1],
          source: Object.assign(wat(part, ...flagsFor(index)), { stored: old[index] }),
        }));
      test(`fixture ${file}, ${title}`, () => runFixtureScript(script, modules), [
        ...needs,
        ...moreNeeds,
      ]);
    };
    for (const goal of ['balanced', 'speed']) add(goal, () => ['--optimize', goal]);
    // Where there are several modules, the two forms suspend through each other.
    for (const parity of text.split('\n(module').length > 2 ? [0, 1] : [0]) {
      const flagsFor = (index) => (index % 2 === parity ? ['--multi-memory'] : []);
      add(`multi-memory ${parity}`, flagsFor, ['multi-memory']);
    }
    for (const [release, old] of stored) if (old.length) add(`of ${release}`, () => [], [], old);
  }
}
