// `wasm-suspend/transform` and `npx wasm-suspend`, against the native binary.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { transform, TransformError } from 'wasm-suspend/transform';
import { programs } from '../../corpus/programs.mjs';
import embedded from '../../dist/bundler/transformer/embedded.js';
import { build as buildWithDwarf } from '../debug/build.mjs';
import { getCliPath, getSkipReason, root, runScript } from '../support/tools.mjs';
import { startServer, openPage } from './support/browser.mjs';
import { assemble, createEmptyDirectory, createProject, writeFiles } from './support/project.mjs';

const npx = [process.execPath, join(root, 'dist/bundler/cli/main.js')];
const pathOf = (name) => programs.find((program) => program.name === name).wasm;

function command([program, ...first], args, options) {
  const { status, stdout, stderr } = spawnSync(program, [...first, ...args], {
    timeout: 60_000,
    maxBuffer: 1 << 28,
    ...options,
  });
  return { status, stdout, stderr: stderr.toString() };
}

function native(args, options) {
  const { status, stdout, stderr } = command([getCliPath()], args, options);
  assert.equal(status, 0, stderr);
  return stdout;
}

test('the transformer does not grow past 450 kB gzipped', () => {
  const { length } = gzipSync(`export default '${embedded}'`, { level: 9 });
  assert(length <= 450_000, `${length} bytes`);
});

for (const name of ['sqlite', 'lua', 'rollup', 'nextpnr']) {
  test(`transform gives the native binary's bytes for ${name}`, () => {
    assert(native([pathOf(name)]).equals(transform(fs.readFileSync(pathOf(name))).wasm));
  });
}

test('the figures in the manual can be measured', async () => {
  const printed = await runScript('node20', join(root, 'bundler/measure.mjs'), { args: ['lua'] });
  assert.match(printed, /\d+ gzipped[^]*lua +(│ +\d+ +){4}/);
});

describe('transform', { skip: getSkipReason('wat2wasm') }, () => {
  const module = () =>
    assemble(`(module
      (import "env" "a" (func $a)) (import "env" "b" (func $b))
      (memory (export "heap") 1) (table (export "table") 1 1 funcref)
      (func $f (export "f") (call $a) (call $a))
      (func (export "g") (call $b) (call_indirect (i32.const 0)) (call $f) (call $b))
      (func (export "h") nop))`);

  for (const [options, flags] of [
    [{ imports: ['env.a'], openTables: true }, '--import env.a --open-tables'],
    [{ imports: [], exactImports: [['env', 'b']] }, '--exact-import env b'],
    [{ optimize: 'speed', ignoreIndirect: true }, '--optimize speed --ignore-indirect'],
    [{ remove: ['f'], add: ['h'], propagateAdd: true }, '--remove f --add h --propagate-add'],
    [{ only: ['f'], unchecked: true }, '--only f --unchecked'],
    [
      { abi: 'asyncify', memory: 'heap', exportGlobals: true },
      '--abi asyncify --memory heap --export-globals',
    ],
    [
      { abi: 'asyncify', secondaryMemory: 2, importGlobals: true },
      '--abi asyncify --secondary-memory 2 --import-globals',
    ],
  ]) {
    test(`matches ${flags}`, () => {
      const file = join(createEmptyDirectory(), 'report.json');
      const expected = native(['-', '--report', file, ...flags.split(' ')], { input: module() });
      const { wasm, report } = transform(module(), { ...options, explain: true });
      assert(expected.equals(wasm));
      assert.deepEqual(report, JSON.parse(fs.readFileSync(file, 'utf8')));
    });
  }

  test('takes any view of bytes, and names the cause of a failure', () => {
    const bytes = Uint8Array.of(9, ...module());
    const { wasm } = transform(bytes.slice(1).buffer);
    assert.deepEqual(transform(new DataView(bytes.buffer, 1)).wasm, wasm);
    const fails = (kind, message) => (error) =>
      error instanceof TransformError && error.kind === kind && message.test(error.message);
    assert.throws(() => transform(bytes), fails('Invalid', /./));
    assert.throws(() => transform(wasm), fails('AlreadyTransformed', /transformed/));
    assert.throws(() => transform(module(), { imports: ['env.c'] }), fails('NoMatch', /env\.c/));
    assert.throws(() => transform('(module)'), /takes a binary module/);
    assert.throws(() => transform(module(), { imports: 'env.a' }), /option `imports` is wrong/);
    assert.throws(() => transform(module(), { optimise: 'speed' }), /no option `optimise`/);
  });

  test('runs on jsc', { skip: getSkipReason('jsc') }, async () => {
    const directory = createProject({
      'main.js': `import { transform } from 'wasm-suspend/transform';
        print(transform(Uint8Array.of(${[...module()]})).wasm.join());`,
    });
    const printed = await runScript('jsc', join(directory, 'main.js'));
    assert.equal(printed.trim(), native(['-'], { input: module() }).join());
  });
});

test(
  'DWARF and source maps come out the same',
  { skip: getSkipReason('emcc', 'chromium') },
  async (t) => {
    const cwd = await buildWithDwarf(t, ['-g']);
    const read = (name) => fs.readFileSync(join(cwd, name));
    const maps = ['--input-source-map', 'app.wasm.map', '--output-source-map', 'out.map'];
    const expected = native(['app.wasm', ...maps, '--output-source-map-url', 'é.map'], { cwd });
    assert(expected.includes('.debug_line'));
    const options = { sourceMap: read('app.wasm.map').toString(), sourceMapUrl: 'é.map' };
    const { wasm, sourceMap } = transform(read('app.wasm'), options);
    assert(expected.equals(wasm));
    assert.equal(sourceMap, read('out.map').toString());

    const directory = createProject({
      'index.html': `<script type="module">
      import { loadDwarf, transform } from 'wasm-suspend/transform';
      const run = () => transform(Uint8Array.of(${[...read('app.wasm')]}), ${JSON.stringify(options)});
      const refusal = await Promise.try(run).catch(String);
      await loadDwarf();
      document.body.textContent = JSON.stringify([refusal, run().wasm.join()]);
    </script>`,
    });
    const { text } = await openPage(t, await startServer(t, 'dev', { root: directory }), {
      jspi: true,
    });
    const [refusal, bytes] = JSON.parse(await text());
    assert.match(refusal, /await loadDwarf\(\)/);
    assert.equal(bytes, expected.join());
  },
);

describe('npx wasm-suspend', () => {
  const example = join(root, 'examples/state.wat');

  test("has the native binary's output and status", () => {
    for (const args of [[example], [example, '-t'], ['-'], ['--help'], ['--nope'], [npx[1]]]) {
      const options = { input: fs.readFileSync(pathOf('lua')) };
      assert.deepEqual(command(npx, args, options), command([getCliPath()], args, options));
    }
  });

  test('writes through a link, and leaves the output alone when it fails', () => {
    const cwd = createEmptyDirectory();
    writeFiles(cwd, { 'real.wasm': 'old' });
    fs.symlinkSync('real.wasm', join(cwd, 'link.wasm'));
    const report = ['--report', 'absent/report.json'];
    const failed = command(npx, [example, '-o', 'link.wasm', ...report], { cwd });
    assert.equal(failed.status, 1);
    assert.match(failed.stderr, /absent\/report\.json[^]*no such file or directory/);
    assert.equal(fs.readFileSync(join(cwd, 'real.wasm'), 'utf8'), 'old');

    assert.equal(command(npx, [example, '-o', 'link.wasm'], { cwd }).status, 0);
    assert(native([example]).equals(fs.readFileSync(join(cwd, 'real.wasm'))));
    assert.deepEqual(fs.readdirSync(cwd).sort(), ['link.wasm', 'real.wasm']);
  });

  test('is silent on a closed pipe', () => {
    const { stderr } = command(['sh', '-c', '"$@" | head -c 1', 'sh', ...npx], [pathOf('lua')]);
    assert.equal(stderr, '');
  });
});
