// Runs the cases that tests/src/node.rs prepared. Prints, for each, the number of suspensions or
// else the first difference between the original and a transformed module.
import { readFileSync } from 'node:fs';
import { Instance, Suspender, Suspending, promising } from 'wasm-suspend';
import { Host, hash } from './host.mjs';

const compile = (file) => new WebAssembly.Module(readFileSync(file));

/** Gives `suspending(name)` to `suspendingImports` and a plain function to the others. */
function createImports(host, original, suspendingImports, suspending) {
  return host.imports(original, (name, fullName) =>
    suspendingImports.includes(fullName)
      ? suspending(name)
      : (...args) => host.receive(name, args)(),
  );
}

// Each driver runs `module` and returns the log. It asks `shouldSuspend()` whether an import call suspends.

function runOriginal({ host, original }) {
  const { exports } = new WebAssembly.Instance(original, createImports(host, original, []));
  return host.exercise(original, exports, (fn, args) => fn(...args));
}

function runWithPromising({ host, original, module, suspendingImports, shouldSuspend }) {
  const suspending = (name) =>
    new Suspending(async (...args) => {
      // These suspend whatever it says, but it also counts.
      shouldSuspend();
      return host.receive(name, args)();
    });
  const { exports } = new Instance(
    module,
    createImports(host, original, suspendingImports, suspending),
  );
  return host.exercise(original, exports, (fn, args) => promising(fn)(...args));
}

function runWithSuspender({ host, original, module, suspendingImports, shouldSuspend }) {
  const suspender = new Suspender();
  const suspending = (name) =>
    suspender.suspendOnReturnedPromise((...args) => {
      const getResult = host.receive(name, args);
      return shouldSuspend() ? Promise.resolve().then(getResult) : getResult();
    });
  const { exports } = new Instance(
    module,
    createImports(host, original, suspendingImports, suspending),
  );
  const call = (fn, args) => suspender.returnPromiseOnSuspend(fn)(...args);
  return host.exercise(original, exports, call);
}

/** Structured programs use only the start of their memory, so the buffer can lie after that. */
function runWithAsyncify({ host, original, module, suspendingImports, shouldSuspend }) {
  const header = 1024;
  let getResult;
  const suspending =
    (name) =>
    (...args) => {
      if (exports.asyncify_get_state() === 2) {
        exports.asyncify_stop_rewind();
        return getResult();
      }
      getResult = host.receive(name, args);
      if (!shouldSuspend()) return getResult();
      new Int32Array(exports.memory.buffer, header).set([header + 8, 65536]);
      exports.asyncify_start_unwind(header);
      return host.createResults(name, 1);
    };
  const { exports } = new WebAssembly.Instance(
    module,
    createImports(host, original, suspendingImports, suspending),
  );
  return host.exercise(original, exports, (fn, args) => {
    let result = fn(...args);
    while (exports.asyncify_get_state() === 1) {
      exports.asyncify_stop_unwind();
      exports.asyncify_start_rewind(header);
      result = fn(...args);
    }
    return result;
  });
}

async function checkCase({ file, seed, variants }) {
  const original = compile(file);
  let suspensions = 0;
  for (const { name, file, asyncify, suspendingImports } of variants) {
    const module = compile(file);
    // Binaryen's ABI has no shim that could keep the host's own exceptions across a suspension.
    const newHost = () => new Host(seed, !asyncify);
    const expected = await runOriginal({ host: newHost(), original });
    for (const always of [true, false]) {
      const host = newHost();
      const shouldSuspend = () => (always || hash(seed, host.calls) % 3 === 0) && ++suspensions;
      const driver = asyncify ? runWithAsyncify : always ? runWithPromising : runWithSuspender;
      const actual = await driver({ host, original, module, suspendingImports, shouldSuspend });
      const at = [...expected, undefined].findIndex((event, index) => event !== actual[index]);
      if (at >= 0) {
        const where = `${name}, ${driver.name}, event ${at}`;
        return `the runs differ\n${where}: ${actual[at]} for ${expected[at]}`;
      }
    }
  }
  return suspensions;
}

const outcomes = [];
for (const entry of JSON.parse(readFileSync(process.argv[2], 'utf8'))) {
  outcomes.push(await checkCase(entry).catch((error) => String(error?.stack ?? error)));
}
console.log(JSON.stringify(outcomes));
