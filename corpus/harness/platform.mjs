// What a workload needs of its engine, on Node and on jsc alike. Import it before any glue:
// jsc is a bare engine, and gets here the few web APIs that glue code expects.

/** @type {any} */
const scope = globalThis;
const onNode = scope.process !== undefined;
const fs = onNode ? await import('node:fs') : undefined;

/**
 * @param {string} path
 * @returns {Uint8Array<ArrayBuffer>}
 */
export function readBytes(path) {
  return fs ? new Uint8Array(fs.readFileSync(path)) : scope.readFile(path, 'binary');
}

/**
 * The JSON that `converse` passed to this process.
 * @returns {any}
 */
export function readRequest() {
  return JSON.parse(onNode ? scope.process.argv[2] : scope.arguments[0]);
}

/**
 * Sends JSON to `converse`, marked off from what the program prints.
 * @param {unknown} value
 * @returns {void}
 */
export function reply(value) {
  console.log(`\nreply ${JSON.stringify(value)}`);
}

/**
 * Yields each time that `converse` asks for another run.
 * @returns {AsyncGenerator<unknown>}
 */
export async function* readSampleRequests() {
  if (onNode) yield* scope.process.stdin;
  else while (scope.readline()) yield;
}

/**
 * Resolves in a later turn of the event loop.
 * @returns {Promise<void>}
 */
export function waitForNextTask() {
  return new Promise((resolve) => (onNode ? setImmediate(resolve) : setTimeout(resolve, 0)));
}

/**
 * The CPU time of all this process's threads. jsc can tell it only on Linux, to within 10 ms.
 * @returns {number}
 */
export function getCpuMs() {
  if (onNode) {
    const { user, system } = scope.process.cpuUsage();
    return (user + system) / 1000;
  }
  const [user, system] = scope.readline(scope.openFile('/proc/self/stat')).split(' ').slice(13);
  return (Number(user) + Number(system)) * 10;
}

/**
 * @param {string} text
 * @returns {Uint8Array}
 */
function encodeUtf8(text) {
  const binary = unescape(encodeURIComponent(text));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/**
 * @param {Uint8Array} [bytes]
 * @returns {string}
 */
function decodeUtf8(bytes = new Uint8Array()) {
  // In pieces, because a call takes only so many arguments.
  const piece = 8192;
  let binary = '';
  for (let start = 0; start < bytes.length; start += piece) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + piece));
  }
  return decodeURIComponent(escape(binary));
}

if (!onNode) {
  Object.assign(scope, {
    window: scope,
    location: { href: '' },
    console: { log: scope.print, warn: scope.printErr, error: scope.printErr },
    TextEncoder: class {
      encode = encodeUtf8;
    },
    TextDecoder: class {
      decode = decodeUtf8;
    },
    URL: class {
      /** @param {string} href */
      constructor(href) {
        this.href = href;
      }
    },
    crypto: {
      getRandomValues: (/** @type {Uint8Array} */ bytes) =>
        bytes.forEach((_, i) => (bytes[i] = Math.random() * 256)),
    },
    fetch: async (/** @type {string} */ path) => ({
      ok: true,
      arrayBuffer: async () => readBytes(path).buffer,
    }),
  });
}
