// For Node glue that reads its module from a fixed path and offers no way to pass another.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

/**
 * Runs `load`, during which reading a file called `name` gives `bytes`.
 * @template Loaded
 * @param {string} name
 * @param {Uint8Array} bytes
 * @param {() => Loaded | Promise<Loaded>} load
 * @returns {Promise<Loaded>}
 */
export async function withFile(name, bytes, load) {
  const { readFileSync } = fs;
  const { readFile } = fs.promises;
  let wasRead = false;
  /** @type {(read: Function) => (...args: unknown[]) => any} */
  const substituted = (read) => (path, options) => {
    if (!String(path).endsWith(name)) return read(path, options);
    wasRead = true;
    return Buffer.from(bytes.buffer);
  };
  fs.readFileSync = substituted(readFileSync);
  fs.promises.readFile = async (/** @type {unknown[]} */ ...args) => substituted(readFile)(...args);
  syncBuiltinESMExports();
  const loaded = await load();
  fs.readFileSync = readFileSync;
  fs.promises.readFile = readFile;
  syncBuiltinESMExports();
  if (!wasRead) throw new Error(`the glue did not read ${name}, so it runs some other module`);
  return loaded;
}
