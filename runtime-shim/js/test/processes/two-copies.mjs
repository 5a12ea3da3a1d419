// Usage: two-copies.mjs FILE...
// Loads those entry points in order, each from the package or from a copy of it. The objects of
// either copy then work with the other's, and overlapping calls keep their C stack protection.
import assert from 'node:assert/strict';
import { compile } from './support.mjs';

const apis = [WebAssembly];
for (const file of process.argv.slice(2)) {
  const namespace = await import(file.startsWith('copy/') ? `${process.cwd()}/${file}.js` : file);
  if (namespace.Instance) apis.push(namespace);
}

for (const { Instance } of apis) {
  for (const { Suspending } of apis) {
    for (const { promising, SuspendError } of apis) {
      const resumers = [];
      const f = new Suspending(() => new Promise((resolve) => resumers.push(resolve)));
      const { exports } = new Instance(compile('c'), { m: { f, g() {} } });
      const calls = [1, 2].map((x) => promising(exports.clobber)(x));
      for (const [index, call] of calls.entries()) {
        resumers[index]();
        assert.equal(await call, index + 1);
      }
      assert.throws(() => exports.run(1), SuspendError);
      assert.ok(Object.keys(exports).every((name) => !name.startsWith('~')));
    }
  }
}
