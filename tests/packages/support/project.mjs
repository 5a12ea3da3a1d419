// Throw-away projects outside the checkout, with the built package in their node_modules.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { root, getToolPath } from '../../support/tools.mjs';

/** @typedef {Record<string, string | Uint8Array>} Files */

/**
 * An empty directory that lasts as long as the process.
 * @param {string} [prefix]
 * @returns {string}
 */
export function createEmptyDirectory(prefix = 'wasm-suspend-') {
  const directory = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), prefix)));
  directories.push(directory);
  return directory;
}

/** @type {string[]} */
const directories = [];
process.on('exit', () =>
  directories.forEach((directory) => fs.rmSync(directory, { recursive: true })),
);

// The scripts that tests run inherit this, and so leave the user's cache alone.
process.env.WASM_SUSPEND_CACHE_DIR = createEmptyDirectory();

const transformer = fs.readFileSync(join(root, 'dist/bundler/transformer/small.wasm'));

/**
 * @param {string} directory
 * @param {Files} files
 */
export function writeFiles(directory, files) {
  for (const [name, contents] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(directory, name)), { recursive: true });
    fs.writeFileSync(join(directory, name), contents);
  }
}

/**
 * Copies the package into place, which is quicker than npm; install.test.mjs uses npm.
 * @param {Files} files
 * @param {string} [prefix] The start of the directory's name.
 * @returns {string}
 */
export function createProject(files, prefix) {
  const directory = createEmptyDirectory(prefix);
  writeFiles(directory, { 'package.json': '{ "type": "module" }', ...files });
  for (const name of ['package.json', 'dist']) {
    fs.cpSync(join(root, name), join(directory, 'node_modules/wasm-suspend', name), {
      recursive: true,
    });
  }
  const { dependencies } = JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8'));
  for (const name of [...Object.keys(dependencies), 'vite']) {
    fs.symlinkSync(join(root, 'node_modules', name), join(directory, 'node_modules', name));
  }
  return directory;
}

/**
 * @param {string} text
 * @returns {Buffer}
 */
export function assemble(text) {
  return execFileSync(getToolPath('wat2wasm'), ['-', '--output=-'], { input: text });
}

/**
 * @param {Buffer} wasm
 * @returns {boolean}
 */
export function isTransformed(wasm) {
  return wasm.includes('wasm-suspend/2');
}

/**
 * The paths of the wasm files under a directory, except the transformer.
 * @param {string} directory
 * @returns {string[]}
 */
export function listWasmFiles(directory) {
  const names = fs.readdirSync(directory, { recursive: true, encoding: 'utf8' });
  const paths = names.filter((name) => name.endsWith('.wasm')).map((name) => join(directory, name));
  return paths.filter((path) => !transformer.equals(fs.readFileSync(path)));
}
