// Bundles the parts of the package that must be single classic scripts. Run it after `tsc`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const outputDirectory = fileURLToPath(new URL('../dist', import.meta.url));

/**
 * @param {string} entryPoint A path in `outputDirectory`.
 * @returns {Promise<string>} One line of ASCII.
 */
async function bundleScript(entryPoint) {
  const { outputFiles } = await build({
    entryPoints: [join(outputDirectory, entryPoint)],
    bundle: true,
    format: 'iife',
    target: 'es2022',
    minifyWhitespace: true,
    minifySyntax: true,
    // Identifiers stay, since users see the names of classes and functions.
    // A template literal would hold its line breaks unescaped.
    supported: { 'template-literal': false },
    write: false,
  });
  // esbuild leaves the companion's control characters unescaped, and HTML allows none.
  const script = outputFiles[0].text
    .trim()
    .replace(
      /\p{Control}/gu,
      (character) => `\\x${Buffer.from(character, 'latin1').toString('hex')}`,
    );
  // The directive must not apply to the text that follows the script.
  return `(()=>{"use strict";${script}})();`;
}

/**
 * @param {string} name
 * @param {string} contents
 */
function writeOutput(name, contents) {
  writeFileSync(join(outputDirectory, name), `${contents}\n`);
}

const workerSource = JSON.stringify(await bundleScript('bundler/auto/worker.js'));
writeOutput('bundler/auto/worker-source.js', `export default ${workerSource};`);
writeOutput('bundler/inject/inline.classic.js', await bundleScript('bundler/inject/inline.js'));
writeOutput('polyfill.classic.js', await bundleScript('polyfill.js'));
