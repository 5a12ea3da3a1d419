// File and directory names that mean something in a URL, a glob, a string or a bundler's request.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { getSkipReason, root } from '../support/tools.mjs';
import { createApp } from './support/app.mjs';
import { build, bundlers, runBuilt } from './support/bundlers.mjs';
import { createProject } from './support/project.mjs';

const skip = getSkipReason('wat2wasm', 'node20');
const main = "import run from './src/index.js'; console.log(JSON.stringify(await run()));";

function setUp(forms, getFileName, prefix) {
  const { files, expected } = createApp('src', forms, getFileName);
  return { directory: createProject({ 'main.js': main, ...files }, prefix), expected };
}

async function assertWorks(name, { directory, expected }) {
  assert.deepEqual(await build(name, directory, { native: true }), []);
  assert.deepEqual(await runBuilt('node20', directory), expected);
}

/** Puts unplugin's loaders in the project's own directory, as npm does. */
function copyUnplugin(directory) {
  const [from, to] = [root, directory].map((top) => join(top, 'node_modules/unplugin'));
  fs.unlinkSync(to);
  fs.cpSync(from, to, { recursive: true });
  const { dependencies } = JSON.parse(fs.readFileSync(join(from, 'package.json'), 'utf8'));
  for (const name of Object.keys(dependencies)) {
    const link = join(to, 'node_modules', name);
    if (fs.existsSync(link)) continue;
    fs.mkdirSync(dirname(link), { recursive: true });
    fs.symlinkSync(join(root, 'node_modules', name), link);
  }
}

describe('odd names', { skip }, () => {
  for (const name of Object.keys(bundlers)) {
    test(`${name}: \`new URL\` takes any name, in a directory with a newline`, async () => {
      const odd = '"\'\\`${x}#?%41! \né日.wasm';
      const made = setUp(['url'], () => encodeURIComponent(odd), 'wasm-suspend "\n');
      const src = join(made.directory, 'src');
      fs.renameSync(join(src, encodeURIComponent(odd)), join(src, odd));
      await assertWorks(name, made);
    });
  }

  test('rollup: a `?` in a name is not a query, and escapes are read', async () => {
    await assertWorks(
      'rollup',
      setUp(['loader'], () => 'a?\b\f.wasm'),
    );
  });

  for (const name of ['webpack', 'rspack']) {
    test(`${name}: every form works in a directory with a \`#\``, async () => {
      const made = setUp(bundlers[name].forms, undefined, 'wasm-suspend C#');
      copyUnplugin(made.directory);
      await assertWorks(name, made);
    });

    test(`${name}: a directory with a \`?\` is refused`, async () => {
      const { directory } = setUp(['url'], undefined, 'wasm-suspend?');
      await assert.rejects(build(name, directory), /cannot run from a path with a `\?`/);
    });
  }

  test('esbuild: an asset name that it cannot write is an error, not a crash', async () => {
    for (const name of ['a"b.wasm', 'a\nb.wasm']) {
      const { directory } = setUp(['asset'], () => name);
      const message = `rename ${JSON.stringify(`src/${name}`)}: esbuild does not escape`;
      await assert.rejects(build('esbuild', directory), (error) => error.message.includes(message));
    }
  });

  test("esbuild: a quote in an asset's directory does no harm", async () => {
    await assertWorks(
      'esbuild',
      setUp(['asset'], () => 'a"b/c.wasm'),
    );
  });
});
