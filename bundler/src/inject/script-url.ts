// Imported only where `import.meta` may be missing. webpack would rewrite `__filename`.
import { getNodeModule } from '../auto/host.js';

/** The URL of the running script. A document knows it only while the script starts. */
export const scriptUrl: string | undefined =
  (globalThis.document?.currentScript as HTMLScriptElement | null)?.src ||
  globalThis.location?.href ||
  (typeof __filename === 'string'
    ? getNodeModule('url')?.pathToFileURL(__filename).href
    : undefined);
