// Vite's dev server and production build, in Chromium.
import assert from 'node:assert/strict';
import { readFileSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { build } from 'vite';
import { getSkipReason, root } from '../support/tools.mjs';
import { createApp, createDependency, assembleWaiter, formatRunner } from './support/app.mjs';
import { startServer, openPage } from './support/browser.mjs';
import { importPlugin } from './support/bundlers.mjs';
import { isTransformed, createProject, listWasmFiles, writeFiles } from './support/project.mjs';

const skip = getSkipReason('wat2wasm', 'chromium');
const page = '<script type="module" src="/main.js"></script>';
const forms = ['url', 'urlQuery', 'init', 'namespace', 'named', 'dynamic', 'source'];

async function configure(directory, options, rest) {
  const plugins = [(await importPlugin('vite', directory))(options)];
  return { root: directory, logLevel: 'error', worker: { format: 'es' }, plugins, ...rest };
}

function createFullProject() {
  const own = createApp('src', forms);
  const other = createDependency(['url', 'urlQuery', 'init']);
  const directory = createProject({
    ...own.files,
    ...other.files,
    'index.html': page,
    'public/static.wasm': assembleWaiter(50),
    'computed/a.wasm': assembleWaiter(60),
    'worker.js': `const { default: own } = await import('./src/index.js');
      postMessage(await own());`,
    'main.js': `import own from './src/index.js';
      import other from 'dependency';
      import { fromUrl } from './src/host.js';
      const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
      const inWorker = new Promise((resolve, reject) => {
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message));
      });
      const results = [await own(), await other(), await inWorker];
      const name = location.hash || 'a';
      const urls = [
        import.meta.env.BASE_URL + 'static.wasm',
        new URL(\`./computed/\${name}.wasm\`, import.meta.url),
      ];
      for (const url of urls) results.push(await WebAssembly.promising((await fromUrl(url)).run)());
      document.body.textContent = JSON.stringify(results);`,
  });
  return { directory, expected: [own.expected, other.expected, own.expected, 80, 90] };
}

for (const [title, kind, rest] of [
  ['the dev server', 'dev', { base: '/base/' }],
  ['a build', 'preview', { base: '/base/', build: { assetsInlineLimit: 0 } }],
  ['a build that inlines modules', 'preview', { build: { assetsInlineLimit: 1e6 } }],
]) {
  test(`every way of loading, a worker and a dependency work in ${title}`, { skip }, async (t) => {
    const { directory, expected } = createFullProject();
    const config = await configure(directory, {}, rest);
    if (kind === 'preview') await build(config);
    const { text, requests } = await openPage(t, await startServer(t, kind, config), {
      jspi: false,
    });
    assert.deepEqual(JSON.parse(await text()), expected);
    if (kind === 'dev') assert(requests.some((url) => url.includes('.vite/deps/dependency.js')));
    for (const file of kind === 'dev' ? [] : listWasmFiles(join(directory, 'dist'))) {
      assert(isTransformed(readFileSync(file)), file);
    }
  });
}

function createSimpleProject(selectedForms) {
  const { files, expected } = createApp('src', selectedForms);
  const main = `import own from './src/index.js';
    document.body.textContent = JSON.stringify(await own());`;
  return { directory: createProject({ ...files, 'index.html': page, 'main.js': main }), expected };
}

for (const kind of ['dev', 'preview']) {
  test(`with \`native\`, each engine fetches only its version (${kind})`, { skip }, async (t) => {
    const { directory, expected } = createSimpleProject(forms);
    const config = await configure(
      directory,
      { native: true },
      { build: { assetsInlineLimit: 0 } },
    );
    if (kind === 'preview') await build(config);
    const address = await startServer(t, kind, config);
    for (const jspi of [true, false]) {
      const { text, requests } = await openPage(t, address, { jspi });
      assert.deepEqual(JSON.parse(await text()), expected);
      const modules = requests.filter((url) => url.endsWith('.wasm'));
      assert.equal(modules.length, forms.length);
      for (const url of modules) {
        const bytes = Buffer.from(await (await fetch(url)).arrayBuffer());
        assert.equal(isTransformed(bytes), !jspi, url);
      }
    }
  });
}

test('the dev server follows a rebuilt module', { skip }, async (t) => {
  const { directory } = createSimpleProject(['url', 'namespace']);
  const address = await startServer(t, 'dev', await configure(directory));
  const { text } = await openPage(t, address, { jspi: false });
  await text(/"url":31/);
  writeFiles(directory, { 'src/url.wasm': assembleWaiter(100) });
  await text(/"url":130/);
  writeFiles(directory, { 'src/namespace.wasm': assembleWaiter(200) });
  await text(/"namespace":230/);
});

test('the dev server keeps to `server.fs`', { skip }, async (t) => {
  const directory = createProject({
    'open.wasm': assembleWaiter(1),
    'closed.wasm': assembleWaiter(2),
  });
  const config = await configure(directory, {}, { server: { fs: { deny: ['closed.wasm'] } } });
  const address = await startServer(t, 'dev', { ...config, logLevel: 'silent' });
  const open = await fetch(`${address}open.wasm`);
  assert(isTransformed(Buffer.from(await open.arrayBuffer())));
  assert.equal((await fetch(`${address}closed.wasm`)).status, 403);
});

/** An app whose scripts and modules the bundler does not all process. */
function createThirdPartyProject() {
  const inlined = `Uint8Array.of(${[...assembleWaiter(3)]})`;
  const directory = createProject({
    'index.html': `<script>window.inlineSawJspi = 'Suspending' in WebAssembly;</script>${page}`,
    'public/vendor/glue.js': `'use strict';\n${formatRunner("fetchBytes('/vendor/a.bin')")}.then(postMessage);`,
    'public/vendor/a.bin': assembleWaiter(1),
    'copied.js': `${formatRunner(inlined)}.then(postMessage);`,
    'classic.js': `${formatRunner(inlined)}.then(postMessage);`,
    'side.so': assembleWaiter(2),
    'detect.js': "export default 'Suspending' in globalThis['Web' + 'Assembly'];",
    'lazy.js': `import url from './side.so?url';
      export default [await ${formatRunner('fetchBytes(url)')}, await ${formatRunner(inlined)}];`,
    'main.js': `import hasJspi from './detect.js';
      import copied from './copied.js?url';
      const workers = [
        new Worker('/vendor/glue.js'),
        new Worker(copied),
        new Worker(new URL('./classic.js', import.meta.url)),
      ];
      const replies = workers.map((worker) => new Promise((resolve, reject) => {
        worker.onmessage = ({ data }) => resolve(data);
        worker.onerror = ({ message }) => reject(new Error(message));
      }));
      Promise.all([Promise.all(replies), import('./lazy.js').then((lazy) => lazy.default)]).then((results) => {
        document.body.textContent = JSON.stringify([inlineSawJspi, hasJspi, ...results.flat()]);
      });`,
  });
  return { directory, expected: [true, true, ...[31, 33, 33, 32, 33].map((sum) => [sum, 2])] };
}

const { peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const majorVersions = peerDependencies.vite.match(/(?<=\^)\d+/g);

for (const vitePackage of [...majorVersions.slice(0, -1).map((major) => `vite${major}`), 'vite']) {
  for (const kind of ['dev', 'preview']) {
    const title = `copied glue, side modules and inlined modules work in ${vitePackage} (${kind})`;
    test(title, { skip }, async (t) => {
      const { directory, expected } = createThirdPartyProject();
      unlinkSync(join(directory, 'node_modules/vite'));
      symlinkSync(join(root, 'node_modules', vitePackage), join(directory, 'node_modules/vite'));
      const config = await configure(directory, {}, { build: { target: 'es2022' }, worker: {} });
      if (kind === 'preview') await (await import(vitePackage)).build(config);
      const address = await startServer(t, kind, config, vitePackage);
      for (const jspi of vitePackage === 'vite' ? [false, true] : [false]) {
        const { text } = await openPage(t, address, { jspi });
        assert.deepEqual(JSON.parse(await text()), expected);
      }
      const served = await fetch(`${address}vendor/a.bin`);
      assert(isTransformed(Buffer.from(await served.arrayBuffer())));
    });
  }
}
