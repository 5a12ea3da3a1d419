// Checks the structure of the source: no import cycles, and no test that its harness would ignore.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildRustGraph, buildTypeScriptGraph, findCycles } from './support/import-graph.mjs';
import { root } from './support/tools.mjs';

function readSources(pattern) {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', pattern];
  const paths = execFileSync('git', args, { cwd: root, encoding: 'utf8' }).split('\0').slice(0, -1);
  return new Map(paths.map((path) => [path, readFileSync(join(root, path), 'utf8')]));
}

test('no crate has an import cycle', () => {
  const graph = buildRustGraph(readSources('*.rs'));
  assert.ok(graph.get('transform/src/lib.rs').has('transform/src/scan/mod.rs'));
  assert.deepEqual(findCycles(graph), []);
});

test('the TypeScript has no import cycle', () => {
  const graph = buildTypeScriptGraph(readSources('*.ts'));
  assert.ok([...graph.values()].some((imports) => imports.size > 0));
  assert.deepEqual(findCycles(graph), []);
});

test('cycles are found in each form that they can take', () => {
  const findInRust = (files) => findCycles(buildRustGraph(new Map(Object.entries(files))));
  const crate = { 'c/lib.rs': 'mod a; mod b;', 'c/a.rs': 'use crate::b::B;', 'c/b.rs': '' };
  assert.deepEqual(findInRust(crate), []);
  for (const source of ['use super::{x, a::{A}};', 'fn f() { crate::a::g() }']) {
    assert.equal(findInRust({ ...crate, 'c/b.rs': source }).length, 1, source);
  }
  const reexport = { ...crate, 'c/lib.rs': 'pub use a::A;', 'c/b.rs': 'use crate::A;' };
  assert.equal(findInRust(reexport).length, 1);
  const directories = { ...crate, 'c/a/x.rs': '', 'c/b/y.rs': 'use crate::a::x::X;' };
  assert.equal(findInRust(directories).length, 1);

  const typeScript = new Map([
    ['s/a.ts', "import type { B } from './b.js';"],
    ['s/b.ts', "export * from './a.js';"],
  ]);
  assert.deepEqual(findCycles(buildTypeScriptGraph(typeScript)), ['s/a.ts -> s/b.ts -> s/a.ts']);
});

test('programs with their own harness have no #[test], which would never run', () => {
  for (const directory of ['tests/transformer', 'tests/limits']) {
    for (const [path, source] of readSources(`${directory}/*.rs`)) {
      assert.ok(!source.includes('#[test]'), `${path}: list the test in register_tests! instead`);
    }
  }
});
