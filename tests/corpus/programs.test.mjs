// Real programs, transformed and run through the polyfill with their own glue, give the original's
// results: when nothing suspends, when they suspend once, and when all their I/O is asynchronous.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import '../../corpus/fetch.mjs';
import { execute } from '../../corpus/execute.mjs';
import { programs } from '../../corpus/programs.mjs';
import { transform } from '../../corpus/transform.mjs';
import { getSkipReason, runProgram, getToolPath } from '../support/tools.mjs';

const tempDirectory = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
after(() => rmSync(tempDirectory, { recursive: true }));

// The oracle: it runs the original, suspending natively.
const oracle = 'node26';

for (const program of programs) {
  describe(program.name, () => {
    const wasm = join(tempDirectory, `${program.name}.wasm`);
    let usage;
    before(() => (usage = transform(program.wasm, wasm)));

    test('transforms in 8 times its size plus 30 MB of memory', () => {
      const bound = 8 * statSync(program.wasm).size + 30e6;
      assert.ok(usage.peakBytes <= bound, `took ${usage.peakBytes} bytes, over ${bound}`);
    });

    test('is valid afterwards', { skip: getSkipReason(oracle) }, async () => {
      const compile = `new WebAssembly.Module(fs.readFileSync(process.argv[1]))`;
      await runProgram(getToolPath(oracle), ['-e', compile, wasm]);
    });

    // Glue that ignored the module it is given would pass every comparison below.
    if (program.workloads.length > 0) {
      test('runs the module that it is given', { skip: getSkipReason(oracle) }, async () => {
        const broken = join(tempDirectory, 'broken.wasm');
        writeFileSync(broken, 'not a module');
        const running = execute(oracle, program, { workload: 'compute', wasm: broken });
        await assert.rejects(running, /expected magic word/);
      });
    }

    const originals = new Map();

    function testAgainstOriginal(title, engine, workload, build, driver = 'shim') {
      test(`${title} on ${engine}`, { skip: getSkipReason(oracle, engine) }, async () => {
        if (!originals.has(workload)) {
          originals.set(workload, await execute(oracle, program, { workload, driver: 'native' }));
        }
        const expected = originals.get(workload);
        const actual = await execute(engine, program, { workload, driver, wasm: build() });
        assert.equal(actual.checksum, expected.checksum);
        assert.equal(actual.suspensions, expected.suspensions);
        if (workload === 'early') assert.equal(actual.suspensions, 1);
        if (workload === 'io') assert.ok(actual.suspensions >= 10);
      });
    }

    const titles = {
      compute: 'computes',
      early: 'suspends once and computes',
      io: 'suspends on all its I/O',
    };
    for (const workload of program.workloads.filter((name) => name in titles)) {
      for (const engine of program.engines) {
        testAgainstOriginal(titles[workload], engine, workload, () => wasm);
      }
    }

    if (program.workloads.includes('io') && program.fewImports) {
      const title = `${titles.io} without the polyfill`;
      testAgainstOriginal(title, program.engines[0], 'io', () => wasm, 'package');
      const variants = {
        'with only its I/O imports suspending': { imports: program.fewImports },
        'when optimised for speed': { optimize: 'speed' },
      };
      for (const [title, options] of Object.entries(variants)) {
        testAgainstOriginal(`${titles.io} ${title}`, program.engines[0], 'io', () => {
          const variant = join(tempDirectory, 'variant.wasm');
          transform(program.wasm, variant, options);
          return variant;
        });
      }
    }
  });
}
