// What the report's `cStack` says was found, and how.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { tempDirectory, transform } from './support/build.mjs';
import { createCProgramText, mallocText, summer } from './support/modules.mjs';

function getCStack(text, ...flags) {
  const path = join(tempDirectory, 'report.json');
  transform(text, '--report', path, ...flags);
  return JSON.parse(readFileSync(path, 'utf8')).cStack;
}

const GROWS = '(func (export "grow_memory") (drop (memory.grow (i32.const 1))))';
const RUST = '(@producers (language "Rust" ""))';
const separate = { size: 4096, sizeSource: 'layout', allocator: 'malloc', sharedBecause: null };
const shared = { size: null, allocator: null, sharedBecause: 'the module has no known allocator' };

const cases = {
  'matched frames': [
    [createCProgramText()],
    { pointer: 0, pointerSource: 'frames', hostCanSet: false, ...shared },
  ],
  'a name': [
    [createCProgramText().replaceAll('$sp', '$__stack_pointer')],
    { pointerSource: 'name' },
  ],
  '--stack-pointer': [
    [createCProgramText(), '--stack-pointer', 'sp'],
    { pointer: 0, pointerSource: 'flag' },
  ],
  'an exported pointer': [[createCProgramText('(export "sp" (global $sp))')], { hostCanSet: true }],
  malloc: [[createCProgramText(mallocText)], separate],
  'a mark of the layout': [
    [createCProgramText(`${mallocText} (global (export "__data_end") i32 (i32.const 1024))`)],
    { size: 3072 },
  ],
  'a data segment in the stack': [
    [createCProgramText(`${mallocText} (data (i32.const 4080) "x")`)],
    separate,
  ],
  'memory.grow in an unknown allocator': [[createCProgramText(GROWS)], shared],
  'memory.grow in Rust': [
    [createCProgramText(GROWS + RUST)],
    { ...separate, allocator: 'memory.grow' },
  ],
  'Rust that never grows its memory': [[createCProgramText(RUST)], shared],
  '--stack-size': [
    [createCProgramText(), '--stack-size', '1000'],
    { size: 1008, sizeSource: 'flag', allocator: 'memory.grow' },
  ],
};

for (const [name, [args, expected]] of Object.entries(cases)) {
  test(`cStack for ${name}`, () => assert.partialDeepStrictEqual(getCStack(...args), expected));
}

test('a module without a C stack has none in its report, and takes no --stack-size', () => {
  assert.equal(getCStack(summer.text) ?? null, null);
  assert.throws(
    () => getCStack(summer.text, '--stack-size', '1024'),
    /cannot find .* C stack pointer/,
  );
});
