// The wasm-opt command lines of TinyGo, ruby.wasm and wasixcc, on guests that use the ABI as their
// runtimes do. Each toolchain is a script that finds wasm-opt as the real one does, and is started by
// the command in docs/binaryen.md.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { getCliPath, getSkipReason, root, runProgram, getToolPath } from '../support/tools.mjs';
import {
  createDirectory,
  createRecordingBinaryen,
  findManualCommand,
  writeScript,
} from './support.mjs';

function runIntrinsicGuest(module) {
  const logged = [];
  new WebAssembly.Instance(module, { env: { log: (value) => logged.push(value) } }).exports.run();
  return logged;
}

function runForkGuest(module) {
  const logged = [];
  const [parent, child] = [100, 0].map((forkResult) => {
    const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
    const fork = () => {
      if (exports.asyncify_get_state() === 0) return exports.asyncify_start_unwind(16);
      exports.asyncify_stop_rewind();
      return forkResult;
    };
    const env = { memory, fork, log: (value) => logged.push(value) };
    const { exports } = new WebAssembly.Instance(module, { env });
    return { exports, words: new Uint32Array(memory.buffer) };
  });
  parent.words.set([24, 1024], 4);
  parent.exports.run(4);
  parent.exports.asyncify_stop_unwind();
  child.words.set(parent.words);
  for (const { exports } of [parent, child]) {
    exports.asyncify_start_rewind(16);
    exports.run();
  }
  return logged;
}

const toolchains = [
  {
    command: 'tinygo',
    script: `[ "$("$WASMOPT" --version | cut -d' ' -f3)" -ge 102 ]
      "$WASMOPT" --asyncify -Oz -g linked.wasm --output result.wasm`,
    variables: { WASMOPT: 'wasm-opt' },
    guest: 'goroutines.wat',
    runGuest: runIntrinsicGuest,
    expected: [5, 6, 0, 10, 0, 12, 0, 15],
  },
  {
    command: 'rbwasm',
    script: `cp linked.wasm result.wasm
      wasm-opt --asyncify -O3 -g --pass-arg=asyncify-ignore-imports -o result.wasm result.wasm
      wasm-opt -O3 --strip-debug result.wasm -o result.wasm`,
    guest: 'setjmp.wat',
    runGuest: runIntrinsicGuest,
    expected: [0, 10, 20, 1, 0xabc0, 99],
  },
  {
    command: 'wasixcc',
    script: `"$WASIXCC_BINARYEN_LOCATION/bin/wasm-opt" --asyncify -O2 --emit-exnref --no-validation \\
      --enable-threads --enable-mutable-globals --enable-bulk-memory --enable-exception-handling \\
      --strip-debug --strip-producers linked.wasm -o result.wasm`,
    guest: 'fork.wat',
    runGuest: runForkGuest,
    expected: [1, 110, 10],
  },
];

for (const version of ['121', '132']) {
  describe(`with wasm-opt ${version}`, { skip: getSkipReason(`wasm-opt-${version}`) }, () => {
    for (const { command, script, variables, guest, runGuest, expected } of toolchains) {
      test(command, async () => {
        const cwd = createDirectory('app-');
        const binaryen = createRecordingBinaryen(getToolPath(`wasm-opt-${version}`));
        const PATH = [cwd, dirname(getCliPath()), binaryen.binDirectory, process.env.PATH].join(
          delimiter,
        );
        const runResult = () =>
          runGuest(new WebAssembly.Module(readFileSync(join(cwd, 'result.wasm'))));
        writeScript(join(cwd, command), `set -e\n${script}`);
        const source = join(root, 'tests/asyncify/guests', guest);
        await runProgram(
          getToolPath('wat2wasm'),
          [source, '--enable-threads', '--debug-names', '-o', 'linked.wasm'],
          { cwd },
        );

        const env = { PATH, WASIXCC_BINARYEN_LOCATION: binaryen.binaryenRoot, ...variables };
        await runProgram(command, [], { cwd, env });
        assert.ok(binaryen.takeInvocations().flat().includes('--asyncify'));
        assert.deepEqual(runResult(), expected, "Binaryen's own output");

        await runProgram('bash', ['-ec', findManualCommand(`${command} `)], { cwd, env: { PATH } });
        assert.ok(!binaryen.takeInvocations().flat().includes('--asyncify'));
        assert.deepEqual(runResult(), expected);
      });
    }
  });
}
