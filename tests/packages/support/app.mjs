// An app that loads a module in each of the chosen ways, and suspends each one twice.
import { assemble } from './project.mjs';

/** @typedef {import('./project.mjs').Files} Files */

/** How each script gets its `exports` from FILE. */
export const forms = {
  url: `export const exports = await fromUrl(new URL(FILE, import.meta.url));`,
  asset: `import url from FILE;
    export const exports = await fromUrl(url);`,
  urlQuery: `import url from QUERY(url);
    export const exports = await fromUrl(url);`,
  init: `import init from QUERY(init);
    export const { exports } = await init(imports);`,
  bytes: `import bytes from FILE;
    export const { exports } = (await WebAssembly.instantiate(bytes, imports)).instance;`,
  loader: `import load from FILE;
    export const { exports } = (await load(imports)).instance;`,
  namespace: `import * as exports from FILE;
    export { exports };`,
  named: `import { run as renamed } from FILE;
    export const exports = { run: renamed };`,
  dynamic: `export const exports = await import(FILE);`,
  source: `import source module from FILE;
    export const { exports } = await WebAssembly.instantiate(module, imports);`,
};

const host = `
  export let suspensionCount = 0;
  export const wait = new WebAssembly.Suspending(async (n) => (suspensionCount++, n * 10));
  export const imports = { './host.js': { wait } };
  export async function fromUrl(url) {
    const fs = globalThis.process?.getBuiltinModule('node:fs');
    const { instance } = await (fs
      ? WebAssembly.instantiate(fs.readFileSync(new globalThis.URL(url, process.getBuiltinModule('node:url').pathToFileURL(process.argv[1]))), imports)
      : WebAssembly.instantiateStreaming(fetch(url), imports));
    return instance.exports;
  }`;

/**
 * A module whose `run` gives 30 plus `number`.
 * @param {number} number
 * @returns {Buffer}
 */
export function assembleWaiter(number) {
  return assemble(`(module
    (import "./host.js" "wait" (func $wait (param i32) (result i32)))
    (func (export "run") (result i32)
      (i32.add (i32.const ${number})
        (i32.add (call $wait (i32.const 1)) (call $wait (i32.const 2))))))`);
}

/**
 * The files in `directory`, whose index.js exports a function that gives `expected`. No script
 * imports the polyfill, so the plugin must.
 * @param {string} directory
 * @param {(keyof typeof forms)[]} selectedForms
 * @param {(form: string) => string} [getFileName] The name of a form's wasm file.
 * @returns {{ files: Files, expected: Record<string, number> }}
 */
export function createApp(directory, selectedForms, getFileName = (form) => `${form}.wasm`) {
  /** @type {Files} */
  const files = { [`${directory}/host.js`]: host };
  /** @type {Record<string, number>} */
  const expected = { suspensionCount: 2 * selectedForms.length };
  for (const [index, form] of selectedForms.entries()) {
    const file = `./${getFileName(form)}`;
    const script = forms[form]
      .replace(/QUERY\((\w+)\)/, (_, query) => JSON.stringify(`${file}?${query}`))
      .replace('FILE', () => JSON.stringify(file));
    files[`${directory}/${form}.js`] = `import { fromUrl, imports } from './host.js';\n${script}`;
    files[`${directory}/${getFileName(form)}`] = assembleWaiter(index + 1);
    expected[form] = 31 + index;
  }
  files[`${directory}/index.js`] = `
    ${selectedForms.map((form) => `import { exports as ${form} } from './${form}.js';`).join('\n')}
    import { suspensionCount } from './host.js';
    export default async function () {
      const results = {};
      for (const [form, { run }] of Object.entries({ ${selectedForms} })) {
        results[form] = await WebAssembly.promising(run)();
      }
      return { ...results, suspensionCount };
    }`;
  return { files, expected };
}

/**
 * The app as the package `dependency`.
 * @param {(keyof typeof forms)[]} selectedForms
 * @returns {ReturnType<typeof app>}
 */
export function createDependency(selectedForms) {
  const { files, expected } = createApp('node_modules/dependency', selectedForms);
  const manifest = { name: 'dependency', version: '1.0.0', type: 'module', exports: './index.js' };
  files['node_modules/dependency/package.json'] = JSON.stringify(manifest);
  return { files, expected };
}

/**
 * An expression that runs `assembleWaiter`'s module, and resolves to its result and its number of
 * suspensions. It is valid in every kind of script.
 * @param {string} bytes An expression for the module, which may use `fetchBytes(url)`.
 * @param {{ isSync?: boolean }} [options] Whether to use the constructors.
 * @returns {string}
 */
export function formatRunner(bytes, { isSync = false } = {}) {
  const instance = isSync
    ? `new WebAssembly.Instance(new WebAssembly.Module(${bytes}), imports)`
    : `(await WebAssembly.instantiate(await ${bytes}, imports)).instance`;
  return `(async () => {
    const fetchBytes = async (url) => (await fetch(url)).arrayBuffer();
    let suspensionCount = 0;
    const wait = new WebAssembly.Suspending(async (n) => (suspensionCount++, n * 10));
    const imports = { './host.js': { wait } };
    return [await WebAssembly.promising(${instance}.exports.run)(), suspensionCount];
  })()`;
}
