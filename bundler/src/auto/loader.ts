// Loads the transformer's binary when a module first needs it.
import { getNodeModule } from './host.js';
import { hasModuleHeader } from './summary.js';

export interface TransformerLoader {
  load(): Promise<Uint8Array<ArrayBuffer>>;
  loadSync(): Uint8Array<ArrayBuffer>;
}

/** Reads a `file:` URL on Node, and requests any other. */
export function createUrlLoader(getUrl: () => URL): TransformerLoader {
  let bytes: Uint8Array<ArrayBuffer> | undefined;
  return {
    async load() {
      try {
        return (bytes ??= readFile(getUrl()) ?? (await fetchBytes(getUrl())));
      } catch (cause) {
        throw new Error(`wasm-suspend cannot load its transformer: ${cause}`, { cause });
      }
    },
    loadSync() {
      try {
        return (bytes ??= readFile(getUrl()) ?? fetchBytesSync(getUrl()));
      } catch (cause) {
        throw new Error(
          `wasm-suspend cannot load its transformer for \`new WebAssembly.Instance\`: ${cause}; ` +
            "import 'wasm-suspend/auto/sync', which includes the transformer",
          { cause },
        );
      }
    },
  };
}

function readFile(url: URL): Uint8Array<ArrayBuffer> | undefined {
  return url.protocol === 'file:' ? getNodeModule('fs')?.readFileSync(url) : undefined;
}

async function fetchBytes(url: URL): Promise<Uint8Array<ArrayBuffer>> {
  const response = await fetch(url);
  return checkResponse(url, response.status, new Uint8Array(await response.arrayBuffer()));
}

function fetchBytesSync(url: URL): Uint8Array<ArrayBuffer> {
  const request = new XMLHttpRequest();
  request.open('GET', url, false);
  // A window may not set `responseType` on a synchronous request. This charset keeps each byte.
  request.overrideMimeType('text/plain; charset=x-user-defined');
  request.send();
  const bytes = Uint8Array.from(request.responseText, (character) => character.charCodeAt(0));
  return checkResponse(url, request.status, bytes);
}

/** The server of a single-page app answers a request for a missing file with the page. */
function checkResponse(
  url: URL,
  status: number,
  bytes: Uint8Array<ArrayBuffer>,
): Uint8Array<ArrayBuffer> {
  if (hasModuleHeader(bytes)) return bytes;
  throw new Error(`the response for ${url}, with status ${status}, is no wasm module`);
}
