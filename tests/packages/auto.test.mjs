// `wasm-suspend/auto`, on modules that no build step has touched.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { transform } from 'wasm-suspend/transform';
import { getSkipReason, root, runScript, getToolPath } from '../support/tools.mjs';
import { evaluate } from './support/auto.mjs';
import { scripts } from './support/manual.mjs';
import { assemble, createEmptyDirectory, createProject } from './support/project.mjs';

for (const engine of ['node20', 'node26', 'jsc']) {
  describe(`on ${engine}`, { skip: getSkipReason(engine, 'wat2wasm') }, () => {
    test('every way to instantiate suspends', async () => {
      const body = `const imports = { m: { f, g } };
        const instances = [
          new Instance(new Module(twice), imports),
          (await instantiate(twice, imports)).instance,
          await instantiate(await WebAssembly.compile(twice.buffer), imports),
        ];
        const results = [];
        for (const { exports } of instances) results.push(await promising(exports.run)());
        return results;`;
      assert.deepEqual(await evaluate(engine, body), { result: [21, 43, 65], suspensionCount: 6 });
    });

    test('a suspension passes through imports and tables of other instances', async () => {
      const body = `const make = (bytes, m) => new Instance(new Module(bytes), { m }).exports;
        const { table, run } = make(owner);
        const early = make(borrower, { table });
        make(filler, { table, f });
        return await promising(make(twice, { f: run, g: early.run }).run)();`;
      assert.deepEqual(await evaluate(engine, body), {
        result: 103 + 107 * 211,
        suspensionCount: 6,
      });
    });

    test('a suspension passes through a stub that is bound after instantiation', async () => {
      const body = `const make = async (bytes, m) => (await instantiate(bytes, { m })).instance.exports;
        const { run } = await make(lateStub, { resolve: () => target.run });
        const caller = await make(twice, { f: run, g });
        const target = await make(twice, { f, g });
        return await promising(caller.run)();`;
      assert.deepEqual(await evaluate(engine, body), { result: 21 + 430, suspensionCount: 4 });
    });

    test('the compilers keep their names, lengths, attributes and errors', async () => {
      const prelude = `async function describeApi() {
        const { Module, compile } = WebAssembly;
        const members = ['Module', 'compile', 'compileStreaming'].map((name) => {
          const { value, ...attributes } = Object.getOwnPropertyDescriptor(WebAssembly, name) ?? {};
          return [value?.name, value?.length, value && Object.getOwnPropertyNames(value), attributes];
        });
        const detached = twice.slice();
        globalThis.structuredClone?.(detached, { transfer: [detached.buffer] });
        const invalidCode = twice.with(-2, 0xff);
        const openSection = Uint8Array.of(...twice, 0, 100, 0);
        const errors = [];
        const describeError = (error) => String(error).replace(/ \\(evaluating .*/s, '');
        for (const source of [undefined, 8, [...twice], detached, invalidCode, openSection]) {
          errors.push(await compile(source).then(() => 'compiled', describeError));
          try { new Module(source); } catch (error) { errors.push(describeError(error)); }
        }
        try { Module(twice); } catch (error) { errors.push(error.name); }
        const changed = twice.slice();
        const compiling = compile(changed);
        changed.fill(0);
        const withSection = new (class extends Module {})(Uint8Array.of(...twice, 0, 3, 1, 97, 7));
        const sections = ['a', ''].map((name) => Module.customSections(withSection, name));
        return [members, errors, Module.exports(await compiling), withSection.constructor !== Module,
          sections.map((list) => list.map((buffer) => [...new Uint8Array(buffer)]))];
      }
      const before = await describeApi();`;
      const { result } = await evaluate(engine, 'return [before, await describeApi()];', {
        prelude,
      });
      assert.deepEqual(result[1], result[0]);
    });

    test('one module serves different imports, and looks as it did', async () => {
      const body = `const module = new Module(twice);
        const run = (m) => promising(new Instance(module, { m }).exports.run)();
        const { exports } = new Instance(module, { m: { f, g } });
        const failure = await WebAssembly.compile(twice.slice(0, -1)).catch((error) => error.name);
        return [await run({ f: g, g }), await run({ f, g }), await run({ f: g, g: f }),
          Object.keys(exports), Module.imports(module).length, module.constructor === Module, failure];`;
      const result = [110, 21, 40, ['run'], 2, true, 'CompileError'];
      assert.deepEqual(await evaluate(engine, body), { result, suspensionCount: 3 });
    });
  });
}

describe('auto', { skip: getSkipReason('node20', 'node24', 'node26', 'wat2wasm') }, () => {
  test('makes Suspender work, also where JSPI is native', async () => {
    const body = `const suspender = new Suspender();
      const m = { f: suspender.suspendOnReturnedPromise(async () => ++suspensionCount), g };
      const { instance } = await instantiate(twice, { m });
      return suspender.returnPromiseOnSuspend(instance.exports.run)();`;
    for (const engine of ['node20', 'node26']) {
      assert.deepEqual(await evaluate(engine, body), { result: 21, suspensionCount: 2 });
    }
  });

  test('leaves a module that native JSPI can run untransformed', async () => {
    const cacheDirectory = createEmptyDirectory();
    const body = `const { instance } = await instantiate(twice, { m: { f, g } });
      await instantiate(owner);
      return promising(instance.exports.run)();`;
    const output = await evaluate('node26', body, { cacheDirectory });
    assert.deepEqual(output, { result: 21, suspensionCount: 2 });
    assert.deepEqual(readdirSync(cacheDirectory), []);
  });

  test('uses a second memory where the engine has that feature', async () => {
    const body = `const { instance } = await instantiate(twice, { m: { f, g } });
      return [await promising(instance.exports.run)(), [...twice]];`;
    const options = { imports: [], exactImports: [['m', 'f']], openTables: true };
    for (const engine of ['node20', 'node24']) {
      const cacheDirectory = createEmptyDirectory();
      const [sum, bytes] = (await evaluate(engine, body, { cacheDirectory })).result;
      assert.equal(sum, 21);
      const entry = readFileSync(join(cacheDirectory, readdirSync(cacheDirectory)[0]));
      const { wasm } = transform(Uint8Array.from(bytes), { ...options, multiMemory: true });
      assert.equal(entry.includes(wasm), engine === 'node24');
    }
  });

  test(
    'takes a module that uses Asyncify inside',
    { skip: getSkipReason('wasm-opt-121') },
    async () => {
      const input = assemble(`(module
      (import "m" "f" (func $f (result i32)))
      (import "asyncify" "start_unwind" (func $start_unwind (param i32)))
      (import "asyncify" "stop_unwind" (func $stop_unwind))
      (import "asyncify" "start_rewind" (func $start_rewind (param i32)))
      (import "asyncify" "stop_rewind" (func $stop_rewind))
      (memory 1) (data (i32.const 8) "\\10\\00\\00\\00\\00\\04")
      (func $pause
        (if (i32.load (i32.const 0))
          (then (call $stop_rewind))
          (else (i32.store (i32.const 0) (i32.const 1)) (call $start_unwind (i32.const 8)))))
      (func $coroutine (result i32)
        (i32.mul (call $f) (i32.const 100)) (call $pause) (i32.add (call $f)))
      (func (export "run") (result i32)
        (drop (call $coroutine)) (call $stop_unwind)
        (call $start_rewind (i32.const 8)) (call $coroutine)))`);
      const flags = ['-', '--asyncify', '--pass-arg=asyncify-ignore-imports', '-o', '-'];
      const bytes = execFileSync(getToolPath('wasm-opt-121'), flags, { input });
      const body = `const { instance } = await instantiate(Uint8Array.of(${[...bytes]}), { m: { f } });
      return promising(instance.exports.run)();`;
      assert.deepEqual(await evaluate('node20', body), { result: 102, suspensionCount: 2 });
    },
  );

  test('keeps compile options that are inherited or iterable', async () => {
    const body = `const results = [];
      const builtins = ['js-string'];
      for (const options of [Object.create({ builtins }), { builtins: builtins.values() }]) {
        const m = { f: new Suspending(async () => 'abc'.repeat(++suspensionCount)) };
        const { instance } = await instantiate(stringLength, { m }, options);
        results.push(await promising(instance.exports.run)());
      }
      return results;`;
    assert.deepEqual(await evaluate('node24', body), { result: [3, 6], suspensionCount: 2 });
  });

  test('takes the bytes and the modules of another realm', async () => {
    const body = `const { runInNewContext } = await import('node:vm');
      const bytes = runInNewContext('Uint8Array.from(twice).buffer', { twice });
      const module = new (runInNewContext('WebAssembly.Module'))(twice);
      const { instance } = await instantiate(bytes, { m: { f, g } });
      const { exports } = await instantiate(module, { m: { f: g, g } });
      return [await promising(instance.exports.run)(), exports.run()];`;
    assert.deepEqual(await evaluate('node20', body), { result: [21, 110], suspensionCount: 2 });
  });

  const runTwice = `const { instance } = await instantiate(twice, { m: { f, g } });
    const { exports } = new Instance(new Module(twice), { m: { f: g, g: f } });
    return [await promising(instance.exports.run)(), await promising(exports.run)()];`;
  const expected = { result: [21, 40], suspensionCount: 3 };

  for (const [title, options] of Object.entries({
    'a replaced global Promise': { prelude: 'globalThis.Promise = class { then() {} };' },
    'frozen intrinsics': { flags: ['--frozen-intrinsics'] },
    'a frozen namespace': { prelude: 'Object.freeze(WebAssembly);' },
    'a second copy of the package': { prelude: "await import('./copy/dist/bundler/auto.js');" },
    'a host that forbids workers and writes': { flags: ['--permission', '--allow-fs-read=*'] },
  })) {
    test(`works with ${title}`, async () => {
      assert.deepEqual(await evaluate('node24', runTwice, options), expected);
    });
  }

  test('transforms on another thread, unless instantiation is synchronous', async () => {
    // Only the transformer imports from `bridge`.
    const prelude = `let localCount = 0;
      WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
        construct(target, [module, imports], newTarget) {
          if (WebAssembly.Module.imports(module)[0]?.module === 'bridge') localCount++;
          return Reflect.construct(target, [module, imports], newTarget);
        },
      });`;
    const body = `await instantiate(twice, { m: { f, g } });
      const afterAsync = localCount;
      new Instance(new Module(owner));
      return [afterAsync, localCount];`;
    assert.deepEqual((await evaluate('node20', body, { prelude })).result, [0, 1]);
  });

  test('transforms no module that is filtered out, or that cannot get a function', async () => {
    const cacheDirectory = createEmptyDirectory();
    const body = `const urls = [];
      configureAuto({ filter: ({ bytes, url }) => (urls.push(url ?? null), bytes.length !== owner.length) });
      const response = new Response(owner, { headers: { 'content-type': 'application/wasm' } });
      Object.defineProperty(response, 'url', { value: 'test:owner' });
      const { module } = await WebAssembly.instantiateStreaming(response);
      await instantiate(externTable, { m: { g } });
      return [urls, Module.customSections(module, 'wasm-suspend.source').length];`;
    // Node compiles its HTTP parser when `Response` is first used.
    const prelude = 'new Response(); await new Promise((resolve) => setTimeout(resolve, 100));';
    const { result } = await evaluate('node20', body, { cacheDirectory, prelude });
    assert.deepEqual(result, [['test:owner', null], 0]);
    assert.deepEqual(readdirSync(cacheDirectory), []);
    await assert.rejects(evaluate('node20', 'configureAuto({ filer: 1 })'), /no option `filer`/);
  });

  test('reuses a cached result, and replaces a damaged one', async () => {
    const cacheDirectory = createEmptyDirectory();
    const listEntries = () => readdirSync(cacheDirectory).map((name) => join(cacheDirectory, name));
    const runAndListInodes = async () => {
      assert.deepEqual(await evaluate('node20', runTwice, { cacheDirectory }), expected);
      return listEntries().map((path) => statSync(path).ino);
    };
    const inodes = await runAndListInodes();
    assert.equal(inodes.length, 2);
    assert.deepEqual(await runAndListInodes(), inodes);

    const contents = listEntries().map((path) => readFileSync(path));
    for (const damage of [
      (entry) => entry.subarray(0, 100),
      // The module stays valid, but exports another name.
      (entry) => Buffer.from(entry.toString('latin1').replace('\x03run', '\x03rum'), 'latin1'),
      (entry) => contents.find((other) => other !== entry),
    ]) {
      listEntries().forEach((path, index) => writeFileSync(path, damage(contents[index])));
      await runAndListInodes();
      assert.deepEqual(
        listEntries().map((path) => readFileSync(path)),
        contents,
      );
    }
  });

  test('evicts only its own oldest entries, and works without a cache', async () => {
    const cacheDirectory = createEmptyDirectory();
    const paths = [`${'0'.repeat(64)}.wasm-suspend`, 'other'].map((name) =>
      join(cacheDirectory, name),
    );
    for (const path of paths) {
      writeFileSync(path, '');
      truncateSync(path, 512 << 20);
    }
    const disabled = `configureAuto({ cache: false }); ${runTwice}`;
    assert.deepEqual(await evaluate('node20', disabled, { cacheDirectory }), expected);
    assert.equal(readdirSync(cacheDirectory).length, 2);
    await evaluate('node20', runTwice, { cacheDirectory });
    assert.deepEqual(paths.map(existsSync), [false, true]);
    // No directory can be made in a file.
    assert.deepEqual(await evaluate('node20', runTwice, { cacheDirectory: paths[1] }), expected);
  });

  test('covers streaming, and a module from another thread', async () => {
    const body = `const served = (type) => new Response(twice, { headers: { 'content-type': type } });
      const load = (type) => WebAssembly.instantiateStreaming(served(type), { m: { f, g } });
      const { module, instance } = await load('application/wasm');
      const clone = await instantiate(structuredClone(module), { m: { f, g } });
      const refusal = await load('text/html').catch((error) => /MIME/.test(error.message));
      return [await promising(instance.exports.run)(), await promising(clone.exports.run)(), refusal];`;
    assert.deepEqual(await evaluate('node20', body), {
      result: [21, 43, true],
      suspensionCount: 4,
    });
  });

  test("makes Pyodide's run_sync work on Node 24, as the manual shows", async () => {
    const directory = createProject(scripts);
    symlinkSync(join(root, 'corpus/node_modules/pyodide'), join(directory, 'node_modules/pyodide'));
    const options = { flags: ['--import=./preload.mjs'], cwd: directory };
    assert.equal(await runScript('node24', join(directory, 'python.mjs'), options), '42\n');
    assert.notDeepEqual(readdirSync(join(directory, '.cache/wasm')), []);
  });
});
