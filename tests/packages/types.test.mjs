// The JavaScript snippets of the manual, as strict TypeScript against the package's declarations.
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, runProgram } from '../support/tools.mjs';
import { createProject } from './support/project.mjs';

const tsc = join(root, 'node_modules/.bin/tsc');
const compilerOptions = {
  strict: true,
  // The snippets are JavaScript, so their parameters have no annotations.
  noImplicitAny: false,
  noEmit: true,
  skipLibCheck: true,
  target: 'esnext',
  module: 'preserve',
  moduleDetection: 'force',
  lib: ['esnext', 'dom'],
  types: ['node', 'vite/client'],
};

test('every snippet of the manual type-checks', async () => {
  const docs = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const snippets = ['README.md', ...docs.map((name) => `docs/${name}`)].flatMap((page) => {
    const matches = readFileSync(join(root, page), 'utf8').matchAll(/^```[jt]s\n(.*?)^```/gms);
    return Array.from(matches, ([, code], index) => [`${page}.${index + 1}.ts`, code]);
  });
  const directory = createProject({
    ...Object.fromEntries(snippets),
    // The glue that a toolchain generates for the reader.
    'glue.d.ts': "declare module '*/program.mjs';",
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  });
  for (const path of ['node_modules/@types', 'corpus/node_modules/pyodide']) {
    symlinkSync(join(root, path), join(directory, 'node_modules', path.split('/').at(-1)));
  }
  await runProgram(tsc, [], { cwd: directory });
});

test('`auto` alone declares the globals', async () => {
  const directory = createProject({
    'main.ts':
      "import 'wasm-suspend/auto'; new WebAssembly.Suspending(() => WebAssembly.promising);",
    'tsconfig.json': JSON.stringify({
      compilerOptions: { ...compilerOptions, types: [], skipLibCheck: false },
    }),
  });
  await runProgram(tsc, [], { cwd: directory });
});
