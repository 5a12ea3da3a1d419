// Runs docs/toolchains.md as written, and again with the flags that change how frames look.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { getCliPath, getSkipReason, root, runProgram, getToolPath } from '../support/tools.mjs';

const page = fs.readFileSync(join(root, 'docs/toolchains.md'), 'utf8');
const [rust, c, host] = [...page.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code);

/** Gives a function that runs commands in a copy of `directory`, and checks the `out.wasm` they make. */
function createProject(t, directory, tools) {
  const cwd = fs.mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
  t.after(() => fs.rmSync(cwd, { recursive: true }));
  fs.cpSync(join(root, 'tests/toolchains', directory), cwd, { recursive: true });
  fs.mkdirSync(join(cwd, 'node_modules'));
  fs.symlinkSync(root, join(cwd, 'node_modules/wasm-suspend'));
  fs.writeFileSync(join(cwd, 'host.mjs'), host);
  const aliases = Object.entries({ ...tools, 'wasm-suspend': getCliPath() })
    .map(([name, path]) => `${name}() { '${path}' "$@"; }\n`)
    .join('');
  return async (commands, env) => {
    await runProgram('bash', ['-ec', aliases + commands], { cwd, env });
    // Calls that share a stack can still be lucky, so ask too whether it was found.
    assert.ok(fs.readFileSync(join(cwd, 'out.wasm')).includes('~s.stack_pointer'), commands);
    assert.equal(
      await runProgram(process.execPath, ['host.mjs'], { cwd }),
      host.split('// ').at(-1),
    );
  };
}

test(
  'Rust, optimised or not, stripped or not',
  { skip: getSkipReason('cargo-wasm32') },
  async (t) => {
    const check = createProject(t, 'rust', { cargo: getToolPath('cargo-wasm32') });
    const debug = rust.replace(' --release', '').replace('/release/', '/debug/');
    for (const commands of [rust, debug]) {
      for (const RUSTFLAGS of ['', '-Cstrip=symbols'])
        await check(commands, { RUSTFLAGS, CARGO_TARGET_DIR: 'target' });
    }
  },
);

const arrays = [
  'unsigned words[16]',
  '_Alignas(64) unsigned words[16]',
  'unsigned words[16 + seed]',
  'unsigned *words = __builtin_alloca(64 + seed)',
];

test('C, with each kind of frame', { skip: getSkipReason('zig', 'wasm-opt-121') }, async (t) => {
  const check = createProject(t, '.', {
    zig: getToolPath('zig'),
    'wasm-opt': getToolPath('wasm-opt-121'),
  });
  const built = (flags) => c.replace('-O2', `-fno-sanitize=undefined ${flags}`);
  await check(c);
  await check(built('-O0 -g'));
  for (const array of arrays) {
    const vary = `sed 's/${arrays[0]}/${array}/' app.c > varied.c\n`;
    const stripped = (level) => vary + built(`${level} -s`).replace('app.c', 'varied.c');
    await check(stripped('-O0'));
    await check(stripped('-O2'));
    await check(`wasm-opt -all -O2 app.wasm -o app.wasm\n${c.split('\n')[1]}`);
  }
});

test('a counter is not taken for a stack pointer', async () => {
  const counter = `(module (memory 1) (global $left (mut i32) (i32.const 4096))
    (func (export "spend") (param $cost i32) (param $refill i32) (local $now i32)
      (global.set $left (local.tee $now (i32.sub (global.get $left) (local.get $cost))))
      (if (i32.eqz (local.get $now)) (then (global.set $left (local.get $refill))))))`;
  const output = await runProgram('sh', ['-c', 'echo "$1" | "$0" - -t', getCliPath(), counter]);
  assert.match(output, /~s\.init/);
  assert.doesNotMatch(output, /~s\.stack_pointer/);
});
