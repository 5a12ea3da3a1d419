// Builds the crate twice: as the transformer alone, and in full, with DWARF and the command.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const outputDirectory = join(root, 'dist/bundler/transformer');
const target = 'wasm32-unknown-unknown';

/**
 * @param {string} name
 * @param {string[]} flags
 * @returns {Buffer}
 */
function compileCrate(name, flags) {
  const cargo = execFileSync('bash', [join(root, 'scripts/tool'), 'cargo-wasm32'], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  }).trim();
  // In one directory, each build would overwrite the other and be linked anew every time.
  const directory = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target', 'npm', name);
  const targetFlags = ['--target', target, '--target-dir', directory, '--profile', 'npm'];
  execFileSync(cargo, ['build', '--locked', '-p', 'wasm-suspend-npm', ...targetFlags, ...flags], {
    cwd: root,
    // `npm pack --json` needs stdout to itself.
    stdio: ['ignore', 2, 2],
  });
  return readFileSync(join(directory, target, 'npm/wasm_suspend_npm.wasm'));
}

/**
 * A script is the one thing that every bundler and engine can load. With a character for each
 * byte it compresses nearly as well as the bytes do, which Base64 does not.
 * @param {Buffer} wasm
 * @returns {string}
 */
function encodeAsScript(wasm) {
  const text = wasm.toString('latin1').replace(/[\\'\r\n]/g, (character) => {
    return character === "'" ? "\\'" : JSON.stringify(character).slice(1, -1);
  });
  return `export default '${text}';\n`;
}

mkdirSync(outputDirectory, { recursive: true });
const small = compileCrate('transformer', ['--no-default-features']);
const digest = createHash('sha256').update(small).digest('hex');
writeFileSync(join(outputDirectory, 'small.wasm'), small);
writeFileSync(join(outputDirectory, 'embedded.js'), encodeAsScript(small));
writeFileSync(join(outputDirectory, 'digest.js'), `export default '${digest}';\n`);
writeFileSync(join(outputDirectory, 'full.wasm'), compileCrate('full', []));
