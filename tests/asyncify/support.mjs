// Temporary directories, the manual's commands, and a wasm-opt that records its invocations.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { getCliPath, root } from '../support/tools.mjs';

const baseDirectory = fs.mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
process.on('exit', () => fs.rmSync(baseDirectory, { recursive: true }));

/** Creates a directory that is deleted on exit. Its name needs quoting in a shell. */
export const createDirectory = (prefix = "it's a $dir ") =>
  fs.mkdtempSync(join(baseDirectory, prefix));

export const getOptPath = () => join(dirname(getCliPath()), 'wasm-suspend-opt');

/** Returns the one `sh` block of docs/binaryen.md that contains `text`. */
export function findManualCommand(text) {
  const page = fs.readFileSync(join(root, 'docs/binaryen.md'), 'utf8');
  const blocks = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
  const matches = blocks.filter((block) => block.includes(text));
  assert.equal(matches.length, 1, `blocks that contain ${text}`);
  return matches[0];
}

export function writeScript(path, body) {
  fs.writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/**
 * Mirrors the installation that `wasmOptPath` belongs to, with a wasm-opt that logs its arguments.
 * `takeInvocations` returns those of each run since its last call.
 */
export function createRecordingBinaryen(wasmOptPath) {
  const binaryenRoot = createDirectory('binaryen-');
  const [binDirectory, logPath] = [join(binaryenRoot, 'bin'), join(binaryenRoot, 'log')];
  fs.mkdirSync(binDirectory);
  for (const name of fs.readdirSync(dirname(wasmOptPath)).filter((name) => name !== 'wasm-opt')) {
    fs.symlinkSync(join(dirname(wasmOptPath), name), join(binDirectory, name));
  }
  writeScript(
    join(binDirectory, 'wasm-opt'),
    `echo "$*" >>'${logPath}'\nexec '${wasmOptPath}' "$@"`,
  );
  fs.writeFileSync(logPath, '');
  const takeInvocations = () => {
    const lines = fs.readFileSync(logPath, 'utf8').split('\n').slice(0, -1);
    fs.writeFileSync(logPath, '');
    return lines.map((line) => line.split(' '));
  };
  return { binaryenRoot, binDirectory, takeInvocations };
}
