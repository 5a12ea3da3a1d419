// Opens pages in Chromium, and serves Vite projects to it.
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { getToolPath } from '../../support/tools.mjs';

/** Makes Chromium, or one of its workers, an engine without JSPI. */
const removeJspi =
  'if (!globalThis.isJspiRemoved) { globalThis.isJspiRemoved = true;' +
  "for (const name of ['Suspending', 'promising', 'SuspendError']) delete WebAssembly[name]; }";

/** @type {Promise<import('playwright-core').Browser> | undefined} */
let browser;
after(async () => (await browser)?.close());

/**
 * Opens a page. `text` waits until its body has the text, or until the page fails.
 * @param {import('node:test').TestContext} t
 * @param {string} url
 * @param {{ jspi: boolean }} engine
 */
export async function openPage(t, url, { jspi }) {
  browser ??= chromium.launch({ executablePath: getToolPath('chromium') });
  const page = await (await browser).newPage();
  t.after(() => page.close());
  if (!jspi) {
    await page.addInitScript(removeJspi);
    // No init script reaches a worker, so each script starts with it.
    await page.context().route(/\.m?js(\?|$)/, async (route) => {
      try {
        const response = await route.fetch();
        await route.fulfill({ response, body: removeJspi + (await response.text()) });
      } catch {
        // The test has ended, and has closed the page or the server.
      }
    });
  }
  /** @type {string[]} */
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  /** @type {Promise<never>} */
  const failure = new Promise((_, reject) => page.on('pageerror', reject));
  failure.catch(() => {});
  await page.goto(url);
  return {
    page,
    requests,
    /** @param {RegExp} [hasText] */
    text: (hasText = /\S/) =>
      Promise.race([page.locator('body', { hasText }).innerText({ timeout: 60_000 }), failure]),
  };
}

/**
 * Starts Vite's dev server, or its server for a finished build, and gives the address.
 * @param {import('node:test').TestContext} t
 * @param {'dev' | 'preview'} kind
 * @param {import('vite').InlineConfig} config
 * @param {string} [vitePackage]
 * @returns {Promise<string>}
 */
export async function startServer(t, kind, config, vitePackage = 'vite') {
  /** @type {typeof import('vite')} */
  const { createServer, preview } = await import(vitePackage);
  // Shared memory needs cross-origin isolation.
  const headers = {
    'Cross-Origin-Opener-Policy': 'same-origin',
    'Cross-Origin-Embedder-Policy': 'require-corp',
    ...config.server?.headers,
  };
  const address = { host: '127.0.0.1', port: 0, headers };
  const all = { logLevel: /** @type {const} */ ('error'), ...config };
  const server =
    kind === 'dev'
      ? await (await createServer({ ...all, server: { ...config.server, ...address } })).listen()
      : await preview({ ...all, preview: address });
  t.after(() => server.close());
  return /** @type {string} */ (server.resolvedUrls?.local[0]);
}
