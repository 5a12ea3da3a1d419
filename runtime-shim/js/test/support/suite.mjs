// A test harness that runs on any engine, browsers included.
//
// Case files call `wat` and `test` as they load. Node loads them once to learn which modules to
// build; an engine then loads them with the built modules and runs the cases.

export const sources = [];
const cases = [];

/** Declares a module. `flags` go to the transformer. Its `original` and `transformed` come later. */
export function wat(text, ...flags) {
  sources.push({ text, flags });
  return sources.at(-1);
}

/** Declares a case that must pass both natively and through the shim. */
export function test(name, body, needs = []) {
  cases.push({ name, body, needs });
}

/** Declares a case about the shim alone. */
export const shimTest = (name, body, needs = []) => test(name, body, ['shim', ...needs]);

const features = { shim: false, 'c-stack': true };

export const hasFeature = (feature) => features[feature];

/** The module as this run uses it: transformed for the shim, and else not. */
export const getBytes = (source) => (features.shim ? source.transformed : source.original);

export const load = (source, imports) =>
  new WebAssembly.Instance(new WebAssembly.Module(getBytes(source)), imports).exports;

export const loadOriginal = (source, imports) =>
  new WebAssembly.Instance(new WebAssembly.Module(source.original), imports).exports;

export const suspending = (fn) => new WebAssembly.Suspending(fn);

export const promising = (fn) => WebAssembly.promising(fn);

export function createDeferred() {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
}

export async function waitTicks(count = 5) {
  while (count--) await null;
}

const formatValue = (value) =>
  JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? `${part}n` : part));

const isSame = (a, b) =>
  Object.is(a, b) ||
  (Array.isArray(a) &&
    Array.isArray(b) &&
    a.length === b.length &&
    a.every((x, i) => isSame(x, b[i])));

/** Compares arrays by their elements, and everything else by identity. */
export function assertEqual(actual, expected) {
  if (!isSame(actual, expected))
    throw new Error(`got ${formatValue(actual)}, expected ${formatValue(expected)}`);
}

/** The shim's messages are its own, so `pattern` is not asked of the engine. */
function assertError(error, type, pattern) {
  if (type && !(error instanceof type)) throw new Error(`expected ${type.name}, got ${error}`);
  if (pattern && features.shim && !pattern.test(error.message)) {
    throw new Error(`"${error.message}" does not match ${pattern}`);
  }
  return error;
}

export function assertThrows(fn, type, pattern) {
  try {
    fn();
  } catch (error) {
    return assertError(error, type, pattern);
  }
  throw new Error('did not throw');
}

/** Gives the reason in an array, since it may be a thenable. */
export const assertRejects = (promise, type, pattern) =>
  promise.then(
    (value) => Promise.reject(new Error(`fulfilled with ${formatValue(value)}`)),
    (error) => [assertError(error, type, pattern)],
  );

const aliasProbe = wat('(module (func) (table (export "table") funcref (elem 0 0)))');

const probes = {
  gc: wat('(module (type (struct)))'),
  exnref: wat('(module (func (try_table)))'),
  'legacy-exceptions': wat('(module (func try catch_all end))'),
  'multi-memory': wat('(module (memory 1))', '--multi-memory'),
  memory64: wat('(module (table i64 1 funcref))'),
  'tail-call': wat('(module (func (return_call 0)))'),
};

/**
 * Runs all cases and gives an outcome for each. `framesInUse` is given if and only if the shim is
 * installed. A case that returns something has it compared with the native run's.
 */
export async function runSuite(built, framesInUse) {
  const decode = (hex) => hex && Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
  built.forEach(({ original, transformed }, index) =>
    Object.assign(sources[index], { original: decode(original), transformed: decode(transformed) }),
  );
  for (const [name, probe] of Object.entries(probes)) {
    features[name] = WebAssembly.validate(probe.transformed);
  }
  const { table } = loadOriginal(aliasProbe);
  features['one-object-per-function'] = table.get(0) === table.get(1);
  features.shim = !!framesInUse;
  features.JSTag = 'JSTag' in WebAssembly;
  features.streaming = 'compileStreaming' in WebAssembly;
  features.realms = !!globalThis.otherRealm;
  features['native-jspi'] = globalThis.hadNativeJspi;
  // The assembler that makes the originals does not know GC.
  features.gc &&= features.shim;

  const outcomes = [];
  for (const { name, body, needs } of cases) {
    const skipped = needs.find((feature) => !features[feature]);
    try {
      const before = framesInUse?.();
      const log = skipped ? undefined : await body();
      // The state of a C stack stays in the frame memory until its instance is collected.
      if (!needs.includes('c-stack') && framesInUse?.() > before)
        throw new Error('frames were leaked');
      outcomes.push({ name, skipped, log });
    } catch (error) {
      outcomes.push({ name, error: `${error}\n${error?.stack}` });
    }
  }
  return outcomes;
}
