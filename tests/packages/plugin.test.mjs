// What is the same in every bundler, and what other plugins can do to a selected module.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { rspack } from '@rspack/core';
import { watch } from 'rollup';
import { transform } from 'wasm-suspend/transform';
import { getSkipReason } from '../support/tools.mjs';
import { createApp, assembleWaiter } from './support/app.mjs';
import { build, bundlers, importPlugin, runBuilt } from './support/bundlers.mjs';
import {
  assemble,
  isTransformed,
  createProject,
  listWasmFiles,
  writeFiles,
} from './support/project.mjs';

const main = "import own from './src/index.js'; console.log(JSON.stringify(await own()));";
const createSimpleProject = (forms, more) =>
  createProject({ ...createApp('src', forms).files, 'main.js': main, ...more });
const output = (directory, name) => fs.readFileSync(join(directory, 'out', name));

describe('the plugin', { skip: getSkipReason('wat2wasm', 'node20') }, () => {
  test('reuses a result until the source or the options change', async () => {
    const directory = createSimpleProject(['url']);
    const cached = () => listWasmFiles(join(directory, 'node_modules/.cache/wasm-suspend'));
    await build('esbuild', directory);
    const [file] = cached();
    const { ino } = fs.statSync(file);
    await build('rolldown', directory);
    assert.equal(fs.statSync(file).ino, ino);

    writeFiles(directory, { 'src/url.wasm': assembleWaiter(7) });
    await build('esbuild', directory);
    assert.deepEqual(await runBuilt('node20', directory), { url: 37, suspensionCount: 2 });
    assert.deepEqual(cached(), [file]);
    await build('esbuild', directory, { optimize: 'speed' });
    assert.equal(cached().length, 2);
  });

  test('follows a rebuilt module in watch mode', { timeout: 60_000 }, async (t) => {
    const directory = createSimpleProject(['url', 'loader']);
    process.chdir(directory);
    const { nodeResolve } = await import('@rollup/plugin-node-resolve');
    const { wasm } = await import('@rollup/plugin-wasm');
    const plugins = [(await importPlugin('rollup', directory))(), nodeResolve(), wasm()];
    const watcher = watch({ input: 'main.js', output: { dir: 'out' }, plugins });
    t.after(() => watcher.close());
    // Gives a copy of the output, which the next build may be rewriting by the time it runs.
    const built = () =>
      new Promise((resolve, reject) => {
        const listen = ({ code, error }) => {
          if (error) reject(error);
          if (code !== 'END') return;
          watcher.off('event', listen);
          const copy = fs.mkdtempSync(join(directory, 'copy-'));
          fs.cpSync(join(directory, 'out'), join(copy, 'out'), { recursive: true });
          resolve(copy);
        };
        watcher.on('event', listen);
      });
    await built();
    for (const form of ['url', 'loader']) {
      // The watcher starts some time after the build ends, so keep writing until it notices.
      const writer = setInterval(writeFiles, 500, directory, {
        [`src/${form}.wasm`]: assembleWaiter(9),
      });
      t.after(() => clearInterval(writer));
      while ((await runBuilt('node20', await built()))[form] !== 39);
      clearInterval(writer);
    }
  });

  test('can be listed twice, with different options', async () => {
    for (const [name, { forms }] of Object.entries(bundlers)) {
      const directory = createSimpleProject(forms.slice(0, 2));
      process.chdir(directory);
      const plugin = await importPlugin(name, directory);
      const first = plugin({ include: 'src/url.wasm', optimize: 'speed' });
      assert.deepEqual(
        await build(name, directory, { exclude: 'src/url.wasm' }, [first]),
        [],
        name,
      );
      assert.equal((await runBuilt('node20', directory)).suspensionCount, 4, name);
    }
  });

  test('finds a module behind a link and a package export', async () => {
    const directory = createSimpleProject(['bytes'], {
      'store/linked/package.json': '{ "exports": { "./wasm": "./a.wasm" } }',
      'store/linked/a.wasm': assembleWaiter(5),
    });
    fs.symlinkSync(join(directory, 'store/linked'), join(directory, 'node_modules/linked'));
    const script = fs.readFileSync(join(directory, 'src/bytes.js'), 'utf8');
    writeFiles(directory, { 'src/bytes.js': script.replace('./bytes.wasm', 'linked/wasm') });
    await build('rolldown', directory, { include: 'node_modules/linked/*.wasm' });
    assert.deepEqual(await runBuilt('node20', directory), { bytes: 35, suspensionCount: 2 });
  });

  test('leaves alone a module that is transformed already', async () => {
    const directory = createSimpleProject(['url'], {
      'src/url.wasm': transform(assembleWaiter(3)).wasm,
    });
    await build('esbuild', directory);
    assert.deepEqual(await runBuilt('node20', directory), { url: 33, suspensionCount: 2 });
  });

  test('leaves alone comments, strings and types, and odd import names stay text', async () => {
    const odd = '"; throw 1; `${x}`\n*/';
    const name = [...Buffer.from(odd)].map((byte) => `\\${byte.toString(16).padStart(2, '0')}`);
    const quoted = "new URL('./a.wasm', import.meta.url)";
    const directory = createProject({
      'a.wasm': assemble(`(module (import "m" "${name.join('')}" (func $f (result i32)))
        (func (export "run") (result i32) (i32.add (call $f) (call $f))))`),
      'main.js': "import './typed.ts';",
      'typed.ts': `import type * as Types from './a.wasm';
        import { readFileSync } from 'node:fs';
        // ${quoted}
        let suspensionCount: number = 0;
        const m = { [${JSON.stringify(odd)}]: new WebAssembly.Suspending(async () => ++suspensionCount) };
        const { instance } = await WebAssembly.instantiate(readFileSync(${quoted}), { m });
        const sum = await WebAssembly.promising(instance.exports.run)();
        console.log(JSON.stringify([sum, "${quoted}"]));`,
    });
    await build('esbuild', directory, { imports: [], exactImports: [['m', odd]], native: true });
    assert.deepEqual(await runBuilt('node20', directory), [3, quoted]);
  });

  test('refuses a wrong option', async () => {
    const plugin = await importPlugin('vite', createSimpleProject([]));
    assert.throws(() => plugin({ import: ['a.b'] }), /no option `import`.*imports/);
    assert.throws(() => plugin({ include: 1 }), /`include` must be a string/);
    assert.throws(() => plugin({ native: true, abi: 'asyncify' }), /cannot go with/);
  });

  test('fails if another plugin loads a selected module first', async () => {
    const directory = createSimpleProject(['asset']);
    const file = join(directory, 'src/asset.wasm');
    const resolver = {
      name: 'other',
      resolveId: { order: 'pre', handler: (id) => (id.endsWith('.wasm') ? file : null) },
    };
    const loader = {
      name: 'other',
      setup: ({ onLoad }) =>
        onLoad({ filter: /\.wasm$/ }, () => ({ contents: fs.readFileSync(file), loader: 'file' })),
    };
    const message = /src\/asset\.wasm is not transformed: another plugin loaded it/;
    await assert.rejects(build('rollup', directory, {}, [resolver]), message);
    await assert.rejects(build('esbuild', directory, {}, [loader]), message);
  });

  test('transforms a copy, and warns of wasm from an unknown file', async () => {
    const directory = createProject({ 'main.js': 'console.log(1);', 'a.wasm': assembleWaiter(1) });
    const copier = {
      name: 'other',
      buildStart() {
        const asset = { type: 'asset', fileName: 'a.wasm', originalFileName: 'a.wasm' };
        this.emitFile({ ...asset, source: assembleWaiter(1) });
        this.emitFile({ type: 'asset', fileName: 'b.wasm', source: assembleWaiter(2) });
      },
    };
    assert.match(
      String(await build('rollup', directory, {}, [copier])),
      /b\.wasm is not transformed/,
    );
    assert(isTransformed(output(directory, 'a.wasm')));

    const copy = new rspack.CopyRspackPlugin({ patterns: [{ from: 'a.wasm', to: 'c.wasm' }] });
    assert.deepEqual(await build('rspack', directory, {}, [copy]), []);
    assert(isTransformed(output(directory, 'c.wasm')));
  });
});

test('an app that imports only the shim ships only the shim', async () => {
  const directory = createProject({
    'main.js': "export * from 'wasm-suspend'; import 'wasm-suspend/polyfill';",
  });
  const { build } = await import('esbuild');
  const options = { entryPoints: ['main.js'], bundle: true, write: false, metafile: true };
  const { metafile } = await build({ ...options, absWorkingDir: directory });
  const shipped = Object.keys(metafile.inputs).filter((name) => name !== 'main.js');
  assert(shipped.length > 0);
  for (const name of shipped) assert.match(name, /^node_modules\/wasm-suspend\/dist\/(?!bundler)/);
});
