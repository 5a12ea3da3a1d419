// How each bundler's plugin gets the polyfill, and load-time transforms, into an app.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { getSkipReason, runScript } from '../support/tools.mjs';
import { assembleWaiter, formatRunner } from './support/app.mjs';
import { build, bundlers, importPlugin, runBuilt } from './support/bundlers.mjs';
import { createEmptyDirectory, createProject, writeFiles } from './support/project.mjs';

const skip = getSkipReason('wat2wasm', 'node20', 'node24', 'node26');
const print = '.then((result) => console.log(JSON.stringify(result)));';
const formatInlined = (options) =>
  formatRunner(`Uint8Array.of(${[...assembleWaiter(1)]})`, options);
const formatFromFile = (name) =>
  formatRunner(
    `process.getBuiltinModule('fs').readFileSync(new URL('./${name}', import.meta.url))`,
  );

for (const name of Object.keys(bundlers)) {
  describe(name, { skip }, () => {
    test('a feature test sees the polyfill, and inlined modules are transformed', async () => {
      const directory = createProject({
        'detect.js': "export default 'Suspending' in globalThis['Web' + 'Assembly'];",
        'glue.js': `export default Promise.all([${formatInlined({ isSync: true })}, ${formatInlined()}]);`,
        'main.js': `#!/usr/bin/env node
          export { default as hasJspi } from './detect.js';
          import hasJspi from './detect.js';
          if (hasJspi) import('./glue.js').then((glue) => glue.default)${print}`,
      });
      assert.deepEqual(await build(name, directory), []);
      process.env.WASM_SUSPEND_CACHE_DIR = createEmptyDirectory();
      for (const engine of ['node20', 'node26']) {
        assert.deepEqual(await runBuilt(engine, directory), [
          [31, 2],
          [31, 2],
        ]);
      }
      await build(name, directory, { loadTime: false });
      await assert.rejects(runBuilt('node20', directory), /transform/);
    });

    test('a side module in a linked package is transformed by the build', async () => {
      const directory = createProject({ 'main.js': `import result from 'linked'; result${print}` });
      const linked = createEmptyDirectory();
      writeFiles(linked, {
        'package.json': '{ "type": "module", "exports": "./index.js" }',
        'index.js': `export default ${formatFromFile('side.so')};`,
        'side.so': assembleWaiter(2),
      });
      fs.symlinkSync(linked, join(directory, 'node_modules/linked'));
      assert.deepEqual(await build(name, directory, { loadTime: false }), []);
      assert.deepEqual(await runBuilt('node20', directory), [32, 2]);
    });

    test('a module that is not selected is transformed at load time', async () => {
      const directory = createProject({
        'main.js': `${formatRunner("process.getBuiltinModule('fs').readFileSync('other.wasm')")}${print}`,
        'other.wasm': assembleWaiter(3),
      });
      assert.deepEqual(await build(name, directory), []);
      assert.deepEqual(await runBuilt('node20', directory), [33, 2]);
    });
  });
}

describe('the polyfill', { skip }, () => {
  test('goes into formats other than ES modules, with no plugin that resolves packages', async () => {
    const directory = createProject({ 'main.js': formatInlined() + print });
    process.chdir(directory);
    const [input, file] = ['main.js', 'out/main.cjs'].map((name) => join(directory, name));
    const builders = {
      rollup: async (plugins, format) =>
        (await (await import('rollup')).rollup({ input, plugins })).write({ format, file }),
      rolldown: async (plugins, format) =>
        (await import('rolldown')).build({ input, plugins, output: { format, file } }),
      esbuild: async (plugins, format) =>
        (await import('esbuild')).build({
          entryPoints: [input],
          bundle: true,
          plugins,
          format,
          outfile: file,
        }),
    };
    for (const [name, buildAs] of Object.entries(builders)) {
      for (const format of ['cjs', 'iife']) {
        fs.rmSync(join(directory, 'out'), { recursive: true, force: true });
        await buildAs([(await importPlugin(name, directory))()], format);
        const env = { WASM_SUSPEND_CACHE_DIR: createEmptyDirectory() };
        assert.equal(await runScript('node20', file, { env }), '[31,2]\n', `${name} ${format}`);
        assert(fs.statSync(file).size < 300_000, 'the transformer is a file of its own');
      }
    }
  });

  test('leaves an app running on an engine that has wasm disabled', async () => {
    const main = "import 'wasm-suspend/auto'; console.log(typeof WebAssembly);";
    const directory = createProject({ 'main.js': main });
    await build('esbuild', directory);
    const printed = await runScript('node24', join(directory, 'out/main.js'), {
      flags: ['--jitless'],
    });
    assert.equal(printed, 'undefined\n');
  });

  test('goes into a CommonJS entry', async () => {
    for (const name of ['rolldown', 'webpack', 'rspack', 'esbuild']) {
      const main = `'use strict'; module.exports = ${formatInlined()}${print}`;
      const directory = createProject({ 'package.json': '{}', 'main.js': main });
      await build(name, directory);
      writeFiles(directory, { 'out/package.json': '{ "type": "module" }' });
      assert.deepEqual(await runBuilt('node20', directory), [31, 2], name);
    }
  });

  test('tells minified UMD from a script that has a variable named `exports`', async () => {
    for (const name of ['vite', 'rolldown', 'webpack']) {
      const directory = createProject({
        'node_modules/umd/package.json': '{}',
        'node_modules/umd/index.js': `!function(e){"object"==typeof exports&&e(exports)}(function(e){e.type=typeof WebAssembly.Suspending})`,
        'main.js': `const exports = { load: () => import('umd') };
          exports.load().then((umd) => (umd.default ?? umd).type)${print}`,
      });
      await build(name, directory);
      assert.equal(await runBuilt('node20', directory), 'function', name);
    }
  });

  test("goes into a worker's entry", async () => {
    for (const name of ['webpack', 'rspack']) {
      const directory = createProject({
        'main.js': `import { Worker } from 'node:worker_threads';
          new Worker(new URL('./worker.js', import.meta.url));`,
        'worker.js': "console.log(String('Suspending' in globalThis['Web' + 'Assembly']));",
      });
      await build(name, directory);
      assert.equal(await runBuilt('node20', directory), true, name);
    }
  });

  test('goes into glue that is only copied, after its directives', async () => {
    const glue = `\ufeff// é\r\n'use strict'\r\nif ((function () { return this; })()) throw 1;
      ${formatInlined()}${print}`;
    const copyWithRollup = {
      name: 'copy',
      buildStart() {
        this.emitFile({ type: 'asset', fileName: 'vendor/glue.cjs', source: glue });
      },
    };
    const copyWithEsbuild = {
      name: 'copy',
      setup: ({ initialOptions }) => void (initialOptions.loader['.cjs'] = 'file'),
    };
    for (const [name, main, plugins] of [
      ['rollup', 'console.log(1);', [copyWithRollup]],
      ['rolldown', 'console.log(1);', [copyWithRollup]],
      ['webpack', "console.log(new URL('./glue.cjs', import.meta.url));", []],
      ['rspack', "console.log(new URL('./glue.cjs', import.meta.url));", []],
      ['esbuild', "import url from './glue.cjs'; console.log(url);", [copyWithEsbuild]],
    ]) {
      const directory = createProject({ 'main.js': main, 'glue.cjs': glue });
      await build(name, directory, {}, plugins);
      const outputs = fs.readdirSync(join(directory, 'out'), { recursive: true });
      const copy = join(
        directory,
        'out',
        outputs.find((output) => output.endsWith('.cjs')),
      );
      const env = { WASM_SUSPEND_CACHE_DIR: createEmptyDirectory() };
      assert.equal(await runScript('node20', copy, { env }), '[31,2]\n', name);
    }
  });
});
