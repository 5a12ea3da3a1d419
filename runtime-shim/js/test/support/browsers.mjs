// Opens a page of a local server in a real browser, and waits for what the page posts back.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { getToolPath } from '../../../../tests/support/tools.mjs';

const types = { '.html': 'text/html', '.wasm': 'application/wasm' };

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return [server, server.address().port];
}

/** Each opens `url`, and gives `defer` what closes it again. */
export const browsers = {
  async chromium(url, defer) {
    const browser = await chromium.launch({ executablePath: getToolPath('chromium') });
    defer(() => browser.close());
    await (await browser.newPage()).goto(url);
  },

  async webkit(url, defer) {
    const [placeholder, port] = await listen();
    await once(placeholder.close(), 'close');
    const command = ['--auto-servernum', getToolPath('webkit-driver'), `--port=${port}`];
    const driver = spawn(getToolPath('xvfb-run'), command, { detached: true, stdio: 'ignore' });
    defer(() => process.kill(-driver.pid));
    const base = `http://127.0.0.1:${port}`;
    while (!(await fetch(`${base}/status`).catch(() => driver.exitCode !== null))) await sleep(100);
    const post = async (path, body) => {
      const response = await fetch(base + path, { method: 'POST', body: JSON.stringify(body) });
      const { value } = await response.json();
      if (!response.ok) throw new Error(`WebKit: ${value.message}`);
      return value;
    };
    const { sessionId } = await post('/session', { capabilities: {} });
    await post(`/session/${sessionId}/url`, { url });
  },
};

/** `directories` maps the first part of a path to a directory. The page is /tempDirectory/index.html. */
export async function visitPage(t, browser, directories) {
  let posted;
  const result = new Promise((resolve) => (posted = resolve));
  const [server, port] = await listen(async (request, response) => {
    if (request.method === 'POST') return (posted(await json(request)), response.end());
    const [, first, ...rest] = new URL(request.url, 'http://127.0.0.1').pathname.split('/');
    const body =
      directories[first] && (await readFile(join(directories[first], ...rest)).catch(() => {}));
    const type = types[extname(request.url)] ?? 'text/javascript';
    response.writeHead(body ? 200 : 404, { 'content-type': type }).end(body);
  });
  t.after(() => server.close().closeAllConnections());
  await browsers[browser](`http://127.0.0.1:${port}/tempDirectory/index.html`, (close) =>
    t.after(close),
  );
  return result;
}
