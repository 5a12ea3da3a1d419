// Loads the example HTTP server on loopback: many requests that wait at once, in each of its modes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';

const TIMEOUT_MS = 120_000;
/** How many frames each guest has on its stack while it waits. */
export const DEPTH = 10;

/** One server process, and keep-alive connections to it. */
export class Server {
  #agent = new Agent({ keepAlive: true, maxFreeSockets: Infinity });
  #child;
  #url;

  /**
   * @param {import('node:child_process').ChildProcess} child
   * @param {string} url
   */
  constructor(child, url) {
    this.#child = child;
    this.#url = url;
  }

  /**
   * @param {string} executable
   * @param {string} mode
   * @returns {Promise<Server>}
   */
  static async start(executable, mode) {
    // The child inherits the limit on open files, which Node has raised to the maximum.
    const child = spawn(executable, [mode], {
      stdio: ['ignore', 'pipe', 'inherit'],
      timeout: 5 * TIMEOUT_MS,
    });
    const lines = createInterface(child.stdout);
    const [url] = await once(lines, 'line', { signal: AbortSignal.timeout(TIMEOUT_MS) });
    return new Server(child, url);
  }

  /**
   * Resolves to the status code and the body.
   * @param {string} path
   * @param {AbortSignal} [signal]
   * @returns {Promise<string>}
   */
  request(path, signal) {
    return new Promise((resolve, reject) => {
      get(this.#url + path, { agent: this.#agent, signal }, (response) => {
        response.toArray().then((chunks) => {
          resolve(`${response.statusCode} ${chunks.join('')}`);
        }, reject);
      }).on('error', reject);
    });
  }

  /**
   * Waits until exactly `count` guests are waiting.
   * @param {number} count
   * @returns {Promise<void>}
   */
  async waitForCount(count) {
    const deadline = Date.now() + TIMEOUT_MS;
    while ((await this.request('/count')) !== `200 ${count}`) {
      if (Date.now() > deadline) throw new Error(`timeout while waiting for ${count} guests`);
      await setTimeout(20);
    }
  }

  /** @returns {number} Resident memory and page tables. */
  getMemoryBytes() {
    const status = readFileSync(`/proc/${this.#child.pid}/status`, 'utf8');
    const sizes = [...status.matchAll(/^Vm(?:RSS|PTE):\s*(\d+) kB$/gm)];
    return 1024 * sizes.reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0);
  }

  /** @returns {number} The CPU time of the server's only thread. */
  getCpuSeconds() {
    return parseFloat(readFileSync(`/proc/${this.#child.pid}/schedstat`, 'utf8')) / 1e9;
  }

  /**
   * Makes `count` requests wait at once, and checks their results.
   * @param {number} count
   * @returns {Promise<number>} The server's memory while they all waited.
   */
  async runRound(count) {
    const responses = [];
    while (responses.length < count) {
      // In batches, so that the listen queue does not overflow.
      const batchSize = Math.min(1000, count - responses.length);
      responses.push(...Array.from({ length: batchSize }, () => this.request(`/wait/${DEPTH}`)));
      const early = await Promise.race([
        this.waitForCount(responses.length),
        ...responses.slice(-batchSize),
      ]);
      if (early !== undefined) throw new Error(`a request did not wait: ${early}`);
    }
    const memoryBytes = this.getMemoryBytes();
    await this.request('/publish/1000');
    const expected = `200 ${1000 + (DEPTH * (DEPTH + 1)) / 2}`;
    const wrong = (await Promise.all(responses)).find((response) => response !== expected);
    if (wrong !== undefined) throw new Error(`expected "${expected}", got "${wrong}"`);
    return memoryBytes;
  }

  [Symbol.dispose]() {
    this.#agent.destroy();
    this.#child.kill();
  }
}

/**
 * The first round opens the connections and gives the memory. The others give the CPU time.
 * @param {string} executable
 * @param {string} mode
 * @param {number} requestCount
 * @param {number} roundCount
 * @returns {Promise<{ bytes: number[], microseconds: number[] }>} For each request.
 */
export async function measureServer(executable, mode, requestCount, roundCount) {
  using server = await Server.start(executable, mode);
  const idleBytes = await server.runRound(1);
  const bytes = [((await server.runRound(requestCount)) - idleBytes) / requestCount];
  const microseconds = [];
  while (microseconds.length < roundCount) {
    const start = server.getCpuSeconds();
    await server.runRound(requestCount);
    microseconds.push((1e6 * (server.getCpuSeconds() - start)) / requestCount);
  }
  return { bytes, microseconds };
}
