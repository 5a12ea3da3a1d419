// A host for structured programs. It logs what it sees, and its results depend only on the seed and on
// the calls so far, so that two runs get the same ones whether they suspend or not.
//
// JavaScript cannot ask a function for its type, so names carry it: `f1 (result i32 f64)`.
import { createHash } from 'node:crypto';

const RESULTS = { wrap: ['(ref extern)'], unwrap: ['i32'], identify: ['i32'] };

/** 32 bits that depend on all of `parts`. */
export function hash(...parts) {
  return createHash('md5').update(parts.join()).digest().readInt32LE();
}

function parseTypes(name) {
  return name.match(/(?<= )(?:[if](?:32|64)|\w+ref|\(ref \w+\))/g) ?? [];
}

export class Host {
  log = [];
  exports = {};
  calls = 0;

  /** `foreign` lets the host throw errors of its own, besides exceptions of the module's tag. */
  constructor(seed, foreign) {
    this.seed = seed;
    this.foreign = foreign;
  }

  createValue(type, bits) {
    if (type === 'i64') return BigInt(bits) * 0x1234567n;
    if (type === 'funcref') return this.exports.one ?? null;
    if (type.includes('extern')) return bits % 4 === 0 && type === 'externref' ? null : { bits };
    return bits >> 2;
  }

  /** What an import must return for these result types. */
  createResults(name, bits) {
    const types = RESULTS[name] ?? parseTypes(name);
    const values = types.map((type, index) => this.createValue(type, hash(bits, index)));
    return values.length > 1 ? values : values[0];
  }

  describe(value) {
    if (Array.isArray(value)) return `(${value.map((item) => this.describe(item)).join(' ')})`;
    if (typeof value === 'function') {
      return `func:${['one', 'two'].find((name) => this.exports[name] === value)}`;
    }
    if (value instanceof WebAssembly.Exception) {
      return value.is(this.exports.tag0) ? `tag0:${value.getArg(this.exports.tag0, 0)}` : 'tag1';
    }
    return String(value?.bits ?? value);
  }

  /** Logs an import call, and returns a function that gives its result. */
  receive(name, args) {
    const summary = name + this.describe(args);
    this.log.push(summary);
    const number = ++this.calls;
    const bits = hash(this.seed, number, summary);
    return () => {
      if (bits % 12 === 1 && this.foreign) throw new RangeError(`error ${number}`);
      if (bits % 12 === 2 && this.exports.tag0) {
        throw new WebAssembly.Exception(this.exports.tag0, [number]);
      }
      return this.createResults(name, bits);
    };
  }

  /** The imports of `module`, with `wrap(name, fullName)` giving each function. */
  imports(module, wrap) {
    const imports = {};
    for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
      (imports[from] ??= {})[name] =
        kind === 'table'
          ? new WebAssembly.Table({ element: 'anyfunc', initial: 16 })
          : wrap(name, `${from}.${name}`);
    }
    return imports;
  }

  /** Calls each function that `module` exports twice, with `call`, and returns the log. */
  async exercise(module, exports, call) {
    this.exports = exports;
    const functions = WebAssembly.Module.exports(module).filter(({ kind }) => kind === 'function');
    for (const { name } of [...functions, ...functions]) {
      const args = parseTypes(name).map((type, index) =>
        this.createValue(type, hash(this.calls, index)),
      );
      let termination;
      try {
        termination = this.describe(await call(exports[name], args));
      } catch (error) {
        termination = `throws ${this.describe(error)}`;
      }
      const memory = exports.memory && new Int32Array(exports.memory.buffer, 0, 16).join();
      this.log.push(`${name} gave ${termination}, leaving ${exports.sum?.value} and ${memory}`);
    }
    return this.log;
  }
}
