// `wasm-suspend-opt` and `--create-binaryen-root`, as native binaries and from the npm package.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { getCliPath, getSkipReason, root, getToolPath } from '../support/tools.mjs';
import { Guest, assertTrapsIn, wrapInModule } from './guest.mjs';
import {
  createDirectory,
  createRecordingBinaryen,
  findManualCommand,
  getOptPath,
  writeScript,
} from './support.mjs';

const APP = wrapInModule(`
  (func $unused (call $log (i32.const 0)))
  (func $leaf (result i32) (i32.add (call $pause (i32.const 1)) (i32.const 1)))
  (func $middle (result i32) (i32.add (call $leaf) (i32.const 100)))
  (func $run (export "run") (result i32) (i32.add (call $middle) (i32.const 1000)))`);
const APP_RESULT = { result: 1111, suspensions: 1 };

const listCustomSections = (wasm) =>
  ['name', 'producers', 'target_features', 'sourceMappingURL'].filter(
    (name) => WebAssembly.Module.customSections(new WebAssembly.Module(wasm), name).length > 0,
  );

const npmScript = (name) => [process.execPath, join(root, `dist/bundler/cli/${name}.js`)];
const builds = {
  native: () => ({ opt: [getOptPath()], main: [getCliPath()] }),
  npm: () => ({ opt: npmScript('opt'), main: npmScript('main') }),
};

/** A directory with app.wat and app.wasm, and commands that run there with wasm-opt 121 on PATH. */
function createFixture(build = 'native') {
  const { opt, main } = builds[build]();
  const [cwd, temporaryDirectory] = [createDirectory(), createDirectory()];
  const binaryen = createRecordingBinaryen(getToolPath('wasm-opt-121'));
  const spawn = ([program, ...first], args, { env, ...options } = {}) => {
    const variables = { PATH: binaryen.binDirectory, TMPDIR: temporaryDirectory, ...env };
    const { status, stdout, stderr } = spawnSync(program, [...first, ...args], {
      cwd,
      env: variables,
      timeout: 60_000,
      ...options,
    });
    assert.deepEqual(fs.readdirSync(temporaryDirectory), []);
    return { status, stdout, stderr: String(stderr) };
  };
  const fixture = {
    cwd,
    binaryen,
    opt,
    spawn,
    runOpt: (line, options) => spawn(opt, line.split(' '), options),
    runMain: (args, options) => spawn(main, args, options),
    runReal: (line, options) => spawn([getToolPath('wasm-opt-121')], line.split(' '), options),
    read: (name) => fs.readFileSync(join(cwd, name)),
    write: (name, contents) => fs.writeFileSync(join(cwd, name), contents),
    /** Returns the standard output of a command that must succeed silently. */
    build(line, options) {
      const { status, stdout, stderr } = fixture.runOpt(line, options);
      assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
      assert.ok(!binaryen.takeInvocations().flat().includes('--asyncify'));
      return stdout;
    },
  };
  fixture.write('app.wat', APP);
  fixture.runReal('app.wat -g -o app.wasm');
  return fixture;
}

for (const build of Object.keys(builds)) {
  describe(`the ${build} command`, { skip: getSkipReason('wasm-opt-121') }, () => {
    test('is wasm-opt unless the command runs Asyncify', () => {
      const { runOpt, runReal } = createFixture(build);
      for (const line of [
        '--version',
        '--asyncify --help',
        '- -O2 -o -',
        'app.wasm --print',
        'missing.wasm',
        'app.wasm --no-such-pass',
        'app.wasm --asyncify --skip-pass=asyncify -o -',
        'app.wasm --asyncify -o',
      ]) {
        assert.deepEqual(runOpt(line, { input: APP }), runReal(line, { input: APP }), line);
      }
    });

    test('reads and writes files, pipes and its own input', () => {
      const { build: buildModule, read } = createFixture(build);
      const expected = buildModule('app.wasm --asyncify -O2 -o -');
      assert.deepEqual(new Guest(expected).complete('run'), APP_RESULT);
      assert.deepEqual(
        buildModule('- --asyncify -O2 --output=-', { input: read('app.wasm') }),
        expected,
      );
      assert.deepEqual(buildModule('--asyncify -O2 -o -', { input: APP }), expected);
      buildModule('app.wasm --asyncify -O2 -o app.wasm');
      assert.deepEqual(read('app.wasm'), expected);
    });

    test('skips itself on PATH, and says what to install', () => {
      const { opt, binaryen, runOpt } = createFixture(build);
      const directory = createDirectory();
      writeScript(
        join(directory, 'wasm-opt'),
        `exec ${opt.map((word) => `'${word}'`).join(' ')} "$@"`,
      );
      const PATH = [directory, join(directory, 'missing'), binaryen.binDirectory].join(delimiter);
      assert.match(String(runOpt('--version', { env: { PATH } }).stdout), /^wasm-opt version 121/);
      const { stdout } = runOpt('- --asyncify -o -', { env: { PATH }, input: APP });
      assert.deepEqual(new Guest(stdout).complete('run'), APP_RESULT);

      for (const [env, message] of [
        [{ PATH: directory }, /cannot find Binaryen's wasm-opt.*npm install/s],
        [{ WASM_SUSPEND_WASM_OPT: join(directory, 'wasm-opt') }, /which is wasm-suspend-opt/],
        [{ WASM_SUSPEND_WASM_OPT: '/missing' }, /cannot run `\/missing`/],
      ]) {
        const { status, stderr } = runOpt('app.wasm --asyncify -o out.wasm', { env });
        assert.equal(status, 1);
        assert.match(stderr, message);
      }
    });

    test('leaves the old output when any step fails', () => {
      const { runOpt, read, write } = createFixture(build);
      write('out.wasm', 'old');
      for (const [flags, message] of [
        ['--no-such-pass --asyncify', /Unknown option/],
        ['--asyncify --no-such-pass', /Unknown option/],
        ['--asyncify -pa asyncify-onlylist@run -pa asyncify-addlist@leaf', /cannot be combined/],
        ['--asyncify -pa asyncify-imports@@missing.txt', /cannot read missing.txt/],
        ['--asyncify -osm missing/out.map', /cannot write missing\/out.map/],
      ]) {
        const { status, stderr } = runOpt(`app.wasm ${flags} -o out.wasm`);
        assert.equal(status, 1);
        assert.match(stderr, message);
        assert.equal(String(read('out.wasm')), 'old');
      }
    });

    test('creates a Binaryen root that works without PATH', () => {
      const { cwd, binaryen, spawn, runMain } = createFixture(build);
      const binDirectory = join(cwd, 'root/bin');
      assert.equal(runMain(['--create-binaryen-root', 'root']).status, 0);
      // Again, with the root itself first on PATH.
      const PATH = [binDirectory, binaryen.binDirectory].join(delimiter);
      assert.equal(runMain(['--create-binaryen-root', 'root'], { env: { PATH } }).status, 0);

      const runTool = (name, ...args) =>
        spawn([join(binDirectory, name)], args, { env: { PATH: '' } });
      const { stdout } = runTool('wasm-opt', 'app.wasm', '--asyncify', '-o', '-');
      assert.deepEqual(new Guest(stdout).complete('run'), APP_RESULT);
      assert.ok(!binaryen.takeInvocations().flat().includes('--asyncify'));
      assert.match(String(runTool('wasm-metadce', '--version').stdout), /version 121/);

      const { status, stderr } = runMain(['--create-binaryen-root', binaryen.binaryenRoot]);
      assert.equal(status, 1);
      assert.match(stderr, /wasm-opt exists, and --create-binaryen-root did not write it/);
    });

    test('wasm-suspend takes several inputs', () => {
      const { runMain, read, write } = createFixture(build);
      const expected = runMain(['app.wasm']).stdout;
      write('side.so', read('app.wasm'));
      assert.equal(runMain(['app.wasm', 'side.so', '--out-dir', 'dist/new']).status, 0);
      assert.equal(runMain(['app.wasm', 'side.so', '--in-place']).status, 0);
      for (const path of ['dist/new/app.wasm', 'dist/new/side.so', 'app.wasm', 'side.so']) {
        assert.deepEqual(read(path), expected);
      }
    });
  });
}

describe('the order of passes', { skip: getSkipReason('wasm-opt-121') }, () => {
  test('the optimizer runs once, on the uninstrumented module', () => {
    const { runOpt, runReal, binaryen } = createFixture();
    const { stdout } = runOpt('app.wasm --asyncify -O3 --strip-producers -o -');
    assert.equal(binaryen.takeInvocations().length, 1);
    const input = runReal('app.wasm -O3 -o -').stdout;
    const expected = execFileSync(getCliPath(), ['--abi', 'asyncify'], { input });
    // All but the name section, which is last.
    assert.deepEqual(stdout, expected.subarray(0, stdout.length));
  });

  test('a list names the functions as they are at --asyncify', () => {
    const { build, write, runReal } = createFixture();
    write('list.txt', 'leaf\r\nmiddle\r\nrun\r\n');
    const listed = build('app.wasm --asyncify -O3 -pa asyncify-onlylist@@list.txt -o -');
    assert.deepEqual(new Guest(listed).complete('run'), APP_RESULT);
    const removed = build('app.wasm --asyncify -O3 -g -pa asyncify-removelist@middle -o -');
    assertTrapsIn(/./, () => new Guest(removed).exports.run());

    // A function without a name keeps its number when an earlier pass removes function 0.
    runReal('app.wat -o nameless.wasm');
    const flags = '--remove-unused-module-elements --asyncify -pa asyncify-onlylist@1,2,3';
    assert.deepEqual(new Guest(build(`nameless.wasm ${flags} -o -`)).complete('run'), APP_RESULT);
  });

  test('a side module keeps the memory import that only its frames use', () => {
    const { build, runReal } = createFixture();
    const input = APP.replace('(export "memory")', '(import "env" "memory")');
    runReal('- -o side.wasm', { input });
    const flags = '-O3 --asyncify -pa asyncify-relocatable --enable-mutable-globals';
    const module = new WebAssembly.Module(build(`side.wasm ${flags} -o -`));
    assert.ok(WebAssembly.Module.imports(module).some(({ kind }) => kind === 'memory'));
  });

  test('passes after --asyncify see the instrumented module', () => {
    const { build, runOpt } = createFixture();
    assert.match(String(build('app.wasm --asyncify -O2 -S -o -')), /\(export "asyncify_get_state"/);
    const { stdout, stderr } = runOpt('app.wasm --asyncify --print');
    assert.match(String(stdout), /asyncify_start_unwind.*\(func \$middle /s);
    assert.doesNotMatch(stderr, /error/i);
  });

  test('one module only unwinds and another only rewinds, by --mod-asyncify-*', () => {
    const { build } = createFixture();
    const [first, second] = ['always-and-only-unwind', 'never-unwind'].map(
      (mode) => new Guest(build(`app.wasm --asyncify --mod-asyncify-${mode} -O2 -o -`)),
    );
    first.suspend('run');
    second.bytes.set(first.bytes);
    assert.equal(second.rewind('run', 10), APP_RESULT.result);
  });

  test('the output has the custom sections that wasm-opt would write', () => {
    const { build, runReal, write, read } = createFixture();
    const producers = Buffer.from('\0\x0b\x09producers\0', 'latin1');
    write(
      'in.wasm',
      Buffer.concat([runReal('app.wat -g --emit-target-features -o -').stdout, producers]),
    );
    write('in.map', '{"version":3,"sources":["app.c"],"names":[],"mappings":""}');
    for (const flags of [
      '--asyncify',
      '--asyncify -O2 -g',
      '--asyncify -O2 --strip-producers --strip-target-features',
      '--strip-target-features --asyncify --vacuum -g',
      '--asyncify -Oz --vacuum --strip-debug',
      '-O1 --asyncify -O2 -ism in.map -osm out.map -osu out.map',
    ]) {
      const line = `in.wasm ${flags} -o -`;
      assert.deepEqual(
        listCustomSections(build(line)),
        listCustomSections(runReal(line).stdout),
        flags,
      );
    }
    assert.deepEqual(JSON.parse(read('out.map')).sources, ['app.c']);
  });

  test('every argument of the pass is accepted, and an unknown one is a warning', () => {
    const { build, runOpt } = createFixture();
    const keys = 'asserts ignore-unwind-from-catch memory@other imports@env.pause,env.invoke_*';
    build(`app.wasm --asyncify ${keys.replace(/\S+/g, '-pa asyncify-$&')} -o -`);
    build('app.wasm --asyncify -pa asyncify-imports@env.invoke_* -o -');
    const { status, stderr } = runOpt('app.wasm --asyncify -pa asyncify-import@env.pause -o -');
    assert.equal(status, 0);
    assert.match(stderr, /^warning: `asyncify-import` is not an argument/);
  });

  test("the manual's generated code is the real output", () => {
    const page = fs.readFileSync(join(root, 'docs/binaryen.md'), 'utf8');
    const listInstructions = (wat) =>
      wat
        .replace(/;;.*|\(;.*?;\)|wasm-suspend\./g, '')
        .replace(/(block|br|br_if) (\$\w+|\d+)/g, '$1')
        .trim()
        .split(/\s+/);
    const [, documented] = /```wat\n.*?\n(.*?)^\)/ms.exec(page);
    const args = [join(root, 'cli/tests/codegen/asyncify-rewind.wat'), '--abi=asyncify', '--wat'];
    const [, actual] = /^ {2}\(func \$run .*?\n(.*?)^ {2}\)/ms.exec(
      execFileSync(getCliPath(), args),
    );
    assert.deepEqual(listInstructions(documented), listInstructions(actual));
  });

  test("the manual's commands for a single module work", () => {
    const { cwd, binaryen, read } = createFixture();
    const PATH = [dirname(getCliPath()), binaryen.binDirectory, process.env.PATH].join(delimiter);
    for (const text of ['wasm-suspend-opt app.wasm', 'wasm-suspend app.wasm']) {
      const script = findManualCommand(text).replace('env.sleep', 'env.pause');
      execFileSync('bash', ['-ec', script], { cwd, env: { PATH }, stdio: 'pipe' });
      assert.deepEqual(new Guest(read('out.wasm')).complete('run'), APP_RESULT);
      fs.rmSync(join(cwd, 'out.wasm'));
    }
  });
});
