// A host that may not compile at run time.
import assert from 'node:assert/strict';
import { compile } from './support.mjs';

const [module, companion] = ['summer', 'companion'].map(compile);
WebAssembly.Module = new Proxy(WebAssembly.Module, {
  construct() {
    throw new WebAssembly.CompileError('code generation is disallowed');
  },
});
const { Instance, Suspending, promising, useCompanion } = await import('wasm-suspend');
const imports = { m: { f: new Suspending((x) => x) } };
assert.throws(() => new Instance(module, imports), /call useCompanion/);
assert.throws(() => useCompanion(module), TypeError);
useCompanion(companion);
assert.equal(await promising(new Instance(module, imports).exports.sum)(4), 10);
