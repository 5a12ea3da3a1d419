// A real build with each bundler, run on an engine that has no JSPI and on one that has.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { getSkipReason } from '../support/tools.mjs';
import { assembleWaiter, createApp, createDependency } from './support/app.mjs';
import { build, bundlers, runBuilt } from './support/bundlers.mjs';
import { isTransformed, createProject, listWasmFiles } from './support/project.mjs';

const main = `import own from './src/index.js';
  import other from 'dependency';
  console.log(JSON.stringify([await own(), await other()]));`;

function setUp(forms, getFileName, prefix) {
  const [own, other] = [createApp('src', forms, getFileName), createDependency(forms)];
  const directory = createProject({ 'main.js': main, ...own.files, ...other.files }, prefix);
  return { directory, expected: [own.expected, other.expected] };
}

for (const [name, { forms }] of Object.entries(bundlers)) {
  describe(name, { skip: getSkipReason('wat2wasm', 'node20', 'node26') }, () => {
    test(`${forms.join(', ')} load the transformed module, in a dependency too`, async () => {
      const { directory, expected } = setUp(forms);
      assert.deepEqual(await build(name, directory), []);
      assert.deepEqual(await runBuilt('node20', directory), expected);
      for (const file of listWasmFiles(join(directory, 'out'))) {
        assert(isTransformed(readFileSync(file)), file);
      }
    });

    test('`native` loads the original where there is JSPI', async () => {
      const { directory, expected } = setUp(forms);
      assert.deepEqual(await build(name, directory, { native: true }), []);
      assert.deepEqual(await runBuilt('node20', directory), expected);
      const files = listWasmFiles(join(directory, 'out'));
      files.filter((file) => isTransformed(readFileSync(file))).forEach((file) => rmSync(file));
      assert.deepEqual(await runBuilt('node26', directory), expected);
      await assert.rejects(runBuilt('node20', directory), /ENOENT/);
    });

    test('odd file and directory names stay text', async () => {
      // Even with no plugin, a double quote breaks Vite's `import source` and esbuild's assets.
      const quote = (form) => (['source', 'asset'].includes(form) ? '' : '"');
      const getFileName = (form) => `${form} ${quote(form)}é'\${x}\`);$&[1].wasm`;
      const { directory, expected } = setUp(forms, getFileName, "wasm-suspend (it's $x) ");
      const include = [
        ...forms.map((form) => `src/${getFileName(form)}`),
        'node_modules/dependency',
      ];
      assert.deepEqual(await build(name, directory, { include, native: true }), []);
      assert.deepEqual(await runBuilt('node20', directory), expected);
    });

    test('an error names the file', async () => {
      const files = { ...createApp('src', ['url']).files, 'main.js': "import './src/url.js';" };
      const directory = createProject({
        ...files,
        'src/url.wasm': assembleWaiter(1).subarray(0, -1),
      });
      await assert.rejects(build(name, directory), /src\/url\.wasm: /);
    });

    test('an excluded module stays as it is, and an unmatched pattern is reported', async () => {
      const { directory } = setUp(['url']);
      const warnings = await build(name, directory, {
        include: ['src/*.wasm', /dependency/, 'src/typo.wasm'],
        exclude: 'node_modules/**',
        loadTime: false,
      });
      assert.equal(warnings.length, 1, String(warnings));
      assert.match(warnings[0], /no module in this build matches `src\/typo\.wasm`/);
      const files = listWasmFiles(join(directory, 'out')).map((file) => readFileSync(file));
      assert.equal(files.filter(isTransformed).length, 1);
      await assert.rejects(runBuilt('node20', directory));
    });
  });
}
