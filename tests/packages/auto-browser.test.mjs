// `wasm-suspend/auto` and the classic script, in Chromium and in bundles.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { build } from 'vite';
import { transform } from 'wasm-suspend/transform';
import { getSkipReason, runScript } from '../support/tools.mjs';
import { assembleWaiter, formatRunner } from './support/app.mjs';
import { openPage, startServer } from './support/browser.mjs';
import { createProject } from './support/project.mjs';

const page = '<script type="module" src="/main.js"></script>';
const show = '.then((result) => { document.body.textContent = JSON.stringify(result); });';
const formatBytes = (bytes = assembleWaiter(1)) => `Uint8Array.of(${[...bytes]})`;

async function serveBuild(t, files, config) {
  const root = createProject({ 'index.html': page, ...files });
  await build({ root, logLevel: 'error' });
  return startServer(t, 'preview', { root, ...config });
}

describe('in a browser', { skip: getSkipReason('wat2wasm', 'chromium') }, () => {
  const createMain = () => `import 'wasm-suspend/auto'; ${formatRunner(formatBytes())}${show}`;

  test('`auto` fetches the transformer only on an engine without JSPI', async (t) => {
    const root = createProject({ 'index.html': page, 'main.js': createMain() });
    await build({ root, logLevel: 'error' });
    for (const kind of ['dev', 'preview']) {
      const address = await startServer(t, kind, { root });
      for (const jspi of [true, false]) {
        const { text, requests } = await openPage(t, address, { jspi });
        assert.equal(await text(), '[31,2]');
        assert.equal(
          requests.some((url) => /\/small\b/.test(url)),
          !jspi,
          String(requests),
        );
      }
    }
  });

  test('`auto` uses a worker, and then Cache Storage unless that is damaged', async (t) => {
    const address = await serveBuild(t, { 'main.js': createMain() });
    const { page, text } = await openPage(t, address, { jspi: false });
    await text();
    await page.addInitScript(`globalThis.workerCount = 0;
      Worker = class extends Worker { constructor(url) { super(url); workerCount++; } };`);
    const reloadAndCountWorkers = async () => {
      await page.reload();
      assert.equal(await text(), '[31,2]');
      return page.evaluate('workerCount');
    };
    assert.equal(await reloadAndCountWorkers(), 0);
    await page.evaluate(async () => {
      const cache = await caches.open('wasm-suspend');
      for (const key of await cache.keys()) await cache.put(key, new Response('damaged'));
    });
    assert.equal(await reloadAndCountWorkers(), 1);
    assert.equal(await reloadAndCountWorkers(), 0);
  });

  test('`auto` works where a policy forbids its worker', async (t) => {
    const server = { headers: { 'Content-Security-Policy': "worker-src 'none'" } };
    const address = await serveBuild(t, { 'main.js': createMain() }, { server });
    assert.equal(await (await openPage(t, address, { jspi: false })).text(), '[31,2]');
  });

  test("`auto` serves a top-level constructor, and loses no worker's first message", async (t) => {
    const runner = formatRunner(formatBytes(), { isSync: true });
    const address = await serveBuild(t, {
      'worker.js': `import 'wasm-suspend/auto'; onmessage = () => ${runner}.then(postMessage);`,
      'main.js': `import 'wasm-suspend/auto';
        const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
        worker.postMessage('start');
        const reply = new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
        Promise.all([${runner}, reply])${show}`,
    });
    assert.equal(await (await openPage(t, address, { jspi: false })).text(), '[[31,2],[31,2]]');
  });

  test('the classic script works with <script> and importScripts', async (t) => {
    const runner = formatRunner(formatBytes(transform(assembleWaiter(1)).wasm));
    const address = await serveBuild(t, {
      'public/polyfill.js': readFileSync(
        new URL(import.meta.resolve('wasm-suspend/polyfill.classic.js')),
      ),
      'public/worker.js': `importScripts('polyfill.js'); ${runner}.then(postMessage);`,
      'public/classic.html': `<script src="polyfill.js"></script><body><script>
        const reply = new Promise((resolve) => (new Worker('worker.js').onmessage = ({ data }) => resolve(data)));
        Promise.all([${runner}, reply])${show}</script>`,
      'main.js': '',
    });
    const { text } = await openPage(t, `${address}classic.html`, { jspi: false });
    assert.equal(await text(), '[[31,2],[31,2]]');
  });
});

test(
  '`auto` builds as CommonJS and as an IIFE',
  { skip: getSkipReason('wat2wasm', 'node20') },
  async () => {
    const main = `import 'wasm-suspend/auto';
    ${formatRunner(formatBytes())}.then((result) => console.log(JSON.stringify(result)));`;
    const directory = createProject({ 'main.js': main });
    const [input, file] = ['main.js', 'out.cjs'].map((name) => join(directory, name));
    const { nodeResolve } = await import('@rollup/plugin-node-resolve');
    const bundle = await (await import('rollup')).rollup({ input, plugins: [nodeResolve()] });
    const esbuild = await import('esbuild');
    for (const format of ['cjs', 'iife']) {
      await bundle.write({ format, file });
      assert.equal(await runScript('node20', file), '[31,2]\n');
      await esbuild.build({ entryPoints: [input], bundle: true, format, outfile: file });
      assert.equal(await runScript('node20', file), '[31,2]\n');
    }
  },
);
