// The snippets of docs/bundlers.md and docs/third-party.md, and the module that they are about.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../support/tools.mjs';
import { assemble } from './project.mjs';

const page = ['bundlers', 'third-party']
  .map((name) => readFileSync(join(root, `docs/${name}.md`), 'utf8'))
  .join('');

/** Each script, by the file name in its first line. */
export const scripts = Object.fromEntries(
  Array.from(page.matchAll(/^```js\n\/\/ (\S+)\n(.*?)^```/gms), ([, name, code]) => [name, code]),
);

export const commands = Array.from(page.matchAll(/^```sh\n(.*?)\n```/gms), ([, line]) => line);

/** @returns {Buffer} */
export function assembleSleeper() {
  return assemble(`(module
    (import "env" "sleep" (func $sleep (param i32) (result i32)))
    (func (export "main") (result i32)
      (i32.add (call $sleep (i32.const 1)) (call $sleep (i32.const 2)))))`);
}
