// Each way to get the product, in an empty directory outside the checkout, doing the main job.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { getSkipReason, root, runProgram } from '../support/tools.mjs';
import { startServer, openPage } from './support/browser.mjs';
import { commands, scripts, assembleSleeper } from './support/manual.mjs';
import {
  createEmptyDirectory,
  isTransformed,
  createProject,
  writeFiles,
} from './support/project.mjs';

const timeout = 900_000;
const manifest = JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8'));
const target = process.env.CARGO_TARGET_DIR ?? join(root, 'target');
const binary = (name) => join(root, 'node_modules/.bin', name);
const npmEnv = {
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
};

/** Transforms the proposal's example with a command, and runs it on the directory's shim. */
async function doMainJob(cwd, [program, ...first]) {
  for (const name of ['state.wat', 'state.mjs']) {
    fs.copyFileSync(join(root, 'examples', name), join(cwd, name));
  }
  const args = ['state.wat', '--import', 'js.compute_delta', '-o', 'state.wasm'];
  await runProgram(program, [...first, ...args], { cwd });
  assert.equal(
    await runProgram(process.execPath, ['state.mjs', 'state.wasm'], { cwd }),
    '19830.697\n',
  );
}

/** A repository of the checkout as it is now, committed or not. */
async function createRepository() {
  const cwd = createEmptyDirectory();
  const listed = await runProgram('git', ['ls-files', '-zco', '--exclude-standard'], { cwd: root });
  for (const name of listed.split('\0')) {
    if (name && fs.existsSync(join(root, name))) fs.cpSync(join(root, name), join(cwd, name));
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  for (const args of [
    ['init'],
    ['add', '.'],
    [...author, 'commit', '--no-gpg-sign', '-m', 'All'],
  ]) {
    await runProgram('git', args, { cwd });
  }
  return cwd;
}

describe('the tarball', () => {
  let tarball;
  before(async () => {
    const directory = createEmptyDirectory();
    await runProgram('npm', ['pack', '--ignore-scripts', '--pack-destination', directory], {
      cwd: root,
    });
    tarball = join(directory, `wasm-suspend-${manifest.version}.tgz`);
  });

  test('passes publint', () => runProgram(binary('publint'), ['run', tarball, '--strict']));

  test('passes are-the-types-wrong', () =>
    runProgram(binary('attw'), [tarball, '--profile', 'esm-only']));

  const skip = getSkipReason('wat2wasm', 'chromium');
  test(
    'does the main job, and all that the manual shows, in a new Vite app',
    { skip },
    async (t) => {
      const parent = createEmptyDirectory();
      const template = ['app', '--template', 'vanilla', '--no-interactive'];
      await runProgram(binary('create-vite'), template, { cwd: parent });
      const cwd = join(parent, 'app');
      const shell = (line) =>
        runProgram('sh', ['-c', line], { cwd, timeout, env: { ...npmEnv, tarball } });
      const isOutputTransformed = () => isTransformed(fs.readFileSync(join(cwd, 'out.wasm')));
      writeFiles(cwd, { ...scripts, 'src/app.wasm': assembleSleeper() });
      await shell(`npm pkg set devDependencies.vite=${manifest.devDependencies.vite}`);

      const [install, transform, ...untested] = commands;
      assert.deepEqual(untested, []);
      await shell(install.replace('wasm-suspend', '"$tarball"'));
      await doMainJob(cwd, ['npx', '--no', 'wasm-suspend']);
      await shell(transform);
      assert(isOutputTransformed());
      assert.equal(await shell('rm out.wasm && node build.mjs'), 'instrumented 1 of 1 functions\n');
      assert(isOutputTransformed());

      await shell('npm run build');
      for (const kind of ['dev', 'preview']) {
        const { text } = await openPage(t, await startServer(t, kind, { root: cwd }), {
          jspi: false,
        });
        assert.equal(await text(), 'slept 3 ms');
      }
    },
  );
});

describe('from the sources', () => {
  let repository;
  before(async () => (repository = await createRepository()));

  /** Installs the command, reusing the checkout's compiled dependencies. */
  async function cargoInstall(...args) {
    const cwd = createProject({});
    const quick = ['wasm-suspend', 'wasm-suspend-cli'].map(
      (name) => `--config=profile.release.package.${name}.opt-level=0`,
    );
    const env = { CARGO_BUILD_BUILD_DIR: target, CARGO_TARGET_DIR: createEmptyDirectory() };
    await runProgram('cargo', ['install', '--root', cwd, ...quick, ...args], { cwd, env, timeout });
    await doMainJob(cwd, [join(cwd, 'bin/wasm-suspend')]);
  }

  test('cargo install --git', () =>
    cargoInstall('--locked', '--git', pathToFileURL(repository).href, 'wasm-suspend-cli'));

  test('the crates from cargo package', async () => {
    const cwd = createEmptyDirectory();
    const names = ['wasm-suspend', 'wasm-suspend-cli', 'wasm-suspend-wasmtime'];
    const packages = names.flatMap((name) => ['-p', name]);
    await runProgram('cargo', ['package', '--no-verify', '--target-dir', cwd, ...packages], {
      cwd: repository,
      timeout,
    });
    const [library, command, shim] = names.map((name) => `${name}-${manifest.version}`);
    for (const crate of [library, command, shim]) {
      await runProgram('tar', ['xzf', `package/${crate}.crate`], { cwd });
    }

    // The checkout's lock file, profiles and other crates make wasmtime the one that is compiled
    // already. Any other choice of features would take minutes.
    const others = ['tests', 'fuzz', 'bench/wasmtime'];
    for (const name of ['Cargo.lock', ...others]) {
      fs.cpSync(join(repository, name), join(cwd, name), { recursive: true });
    }
    const workspace = fs
      .readFileSync(join(repository, 'Cargo.toml'), 'utf8')
      .replace(/^members = .*/m, `members = ${JSON.stringify([library, command, shim, ...others])}`)
      .replace('path = "transform"', `path = "${library}"`)
      .replace('path = "runtime-shim/wasmtime"', `path = "${shim}"`);
    const patch = `[patch.crates-io]\nwasm-suspend = { path = "${library}" }\n`;
    writeFiles(cwd, { 'Cargo.toml': `${workspace}\n${patch}` });

    await cargoInstall('--path', join(cwd, command));
    const env = { CARGO_BUILD_BUILD_DIR: target, CARGO_TARGET_DIR: join(cwd, 'target') };
    await runProgram('cargo', ['build', '--workspace', '--example', 'demo'], { cwd, env, timeout });
    assert.equal(await runProgram(join(cwd, 'target/debug/examples/demo'), []), '19830.697\n');
  });

  const skip = process.env.SOAK ? getSkipReason('cargo-wasm32') : 'takes minutes; set SOAK=1';
  test('npm install from a git URL', { skip }, async () => {
    const cwd = createEmptyDirectory();
    writeFiles(cwd, { 'package.json': '{}' });
    const env = { ...npmEnv, CARGO_TARGET_DIR: target };
    await runProgram('npm', ['install', `git+${pathToFileURL(repository)}`], { cwd, env, timeout });
    await doMainJob(cwd, ['npx', '--no', 'wasm-suspend']);
  });
});
