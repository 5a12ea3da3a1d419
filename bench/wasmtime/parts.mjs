// The parts of the benchmark that run on wasmtime: beside its fibers, and Binaryen driven by hand.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { getCliPath, root, runProgram } from '../../tests/support/tools.mjs';
import { getBuilds, describeFailure, tempDirectory, omitBuilds } from '../lib/builds.mjs';
import { formatFigure, formatRows } from '../lib/format.mjs';
import { getMeanOverhead, getOverheadRatio, formatOverheads } from '../lib/overhead.mjs';
import { originalProbe, getProbeBuilds } from '../lib/probe.mjs';
import {
  getBinaryenValue,
  groupRows,
  summarizePaired,
  filterComparable,
  getValue,
  isC,
} from '../lib/statistics.mjs';
import { CASES, describeCase, getWorstRatio } from '../parts/suspend.mjs';
import { wasiCommands } from './commands.mjs';
import { tasks } from './programs.mjs';
import { measureServer } from './server.mjs';

/** @import { Part, Row, Settings } from '../lib/types.mjs' */

/** @typedef {Record<string, { wasm: string, driver: string } | Row['cells'][string]>} Builds */

const timeout = 3_600_000;
const PENDING_DEPTH = 3;
// Each fiber needs an instance, and Linux limits the mappings of a process.
const PENDING_COUNTS = { fiber: 5000, balanced: 1_000_000, steps: 1_000_000 };
const GROUPS = { run: 'nothing suspends', suspending: 'suspending', compile: 'compiling' };

const REQUEST_COUNT = 10_000;

/** @type {Promise<string> | undefined} */
let releaseBuild;

/**
 * Returns the path of `executable` in a release build.
 * @param {string} executable
 * @returns {Promise<string>}
 */
async function buildRelease(executable) {
  const packages = ['-p', 'wasm-suspend-bench-wasmtime', '-p', 'wasm-suspend-wasmtime'];
  const args = ['build', '--release', '--locked', ...packages, '--bins', '--example', 'server'];
  // Its own directory, so that the long build does not lock out the CLI's.
  const directory = join(root, 'target/bench/wasmtime');
  await (releaseBuild ??= runProgram('cargo', [...args, '--target-dir', directory], {
    cwd: root,
    timeout,
  }));
  return join(directory, 'release', executable);
}

/**
 * Transforms `input` with `--multi-memory`.
 * @param {string} input
 * @param {string[]} [flags]
 * @returns {Promise<{ wasm: string, driver: string }>}
 */
async function buildMultiMemory(input, flags = []) {
  const wasm = join(tempDirectory, `multi-memory-${basename(input)}`);
  await runProgram(getCliPath(), [input, '-o', wasm, '--multi-memory', ...flags]);
  return { wasm, driver: 'shim' };
}

/**
 * Runs one task on all builds, interleaved in one process.
 * @param {Builds} builds The original first.
 * @param {object} task
 * @param {string[]} measures
 * @param {number} [rounds] How many processes do so.
 * @returns {Promise<Row['cells'][]>} For each measure.
 */
async function measure(builds, task, measures, rounds = 1) {
  const entries = Object.entries(builds);
  const present = entries.flatMap(([name, build]) => ('wasm' in build ? { name, ...build } : []));
  const absent = entries.flatMap(([name, build]) => ('wasm' in build ? [] : [[name, build]]));
  const program = process.env.BENCH_WASMTIME ?? (await buildRelease('bench-wasmtime'));
  const request = join(tempDirectory, 'request.json');
  writeFileSync(request, JSON.stringify({ builds: present, task }));
  try {
    /** @type {Record<string, Record<string, number[]>>[]} */
    const replies = [];
    while (replies.length < rounds) {
      replies.push(JSON.parse(await runProgram(program, [request], { timeout })));
    }
    return measures.map((measure) => {
      const taken = present.map(({ name }) => {
        return /** @type {const} */ ([name, replies.flatMap((it) => it[measure]?.[name] ?? [])]);
      });
      const cells = summarizePaired(Object.fromEntries(taken.filter(([, own]) => own.length > 0)));
      return { ...cells, ...Object.fromEntries(absent) };
    });
  } catch (error) {
    return measures.map(() => ({ balanced: describeFailure(error) }));
  }
}

/**
 * @param {Settings} settings
 * @returns {Promise<Builds>}
 */
async function probes(settings) {
  const builds = omitBuilds(await getProbeBuilds(settings, ['host.wait']), 'speed');
  const steps = builds.balanced && { steps: { ...builds.balanced, driver: 'steps' } };
  const multiMemory = await buildMultiMemory(originalProbe, ['--import', 'host.wait']);
  return { ...builds, ...steps, multiMemory, fiber: { wasm: originalProbe, driver: 'fiber' } };
}

/** @type {(build: string) => (row: Row) => string} */
const formatCell = (build) => (row) => formatFigure(getValue(row, build), ` ${row.group}`);

/** @type {(row: Row) => number} */
const fiber = (row) => getValue(row, 'fiber');

/** @type {Part} */
export const wasmtimeSuspend = {
  title: 'wasmtime: one suspension, and one pending call',

  async measure(settings) {
    const builds = await probes(settings);
    const rows = [];
    for (const suspend of CASES) {
      // A loop this small depends on where each process happens to put it.
      const [cells = {}] = await measure(builds, { suspend }, ['nanoseconds'], 2 + settings.rounds);
      rows.push({ subject: describeCase(suspend), group: 'ns', cells });
    }
    /** @type {Row['cells']} */
    const cells = {};
    for (const [name, count] of Object.entries(PENDING_COUNTS)) {
      const pair = Object.entries(builds).filter(([build]) => ['original', name].includes(build));
      if (pair.length < 2) continue;
      const task = { pending: { depth: PENDING_DEPTH, count } };
      Object.assign(cells, ...(await measure(Object.fromEntries(pair), task, ['bytes'])));
    }
    const counts = `${formatFigure(PENDING_COUNTS.balanced)} (${formatFigure(PENDING_COUNTS.fiber)} fibers)`;
    return [...rows, { subject: `pending call, of ${counts}`, group: 'B', cells }];
  },

  report(rows) {
    return {
      text: formatRows('', rows, [
        ['fiber', formatCell('fiber')],
        ['Binaryen', (row) => formatFigure(getBinaryenValue(row), ` ${row.group}`)],
        ['ours, future', formatCell('balanced')],
        ['ours, `--multi-memory`', formatCell('multiMemory')],
        ['ours, step-wise', formatCell('steps')],
      ]),
      targets: /** @type {const} */ ([
        ["repeated suspension / a fiber's, worst depth", /^looping/, 'balanced', fiber, 0.9],
        [
          "suspension with fresh frames / Binaryen's, worst",
          /fresh/,
          'balanced',
          getBinaryenValue,
          1,
        ],
        ['the same with `--multi-memory`', /fresh/, 'multiMemory', getBinaryenValue, 0.65],
      ]).map(([name, subject, build, peer, atMost]) => {
        const matching = rows.filter((row) => subject.test(row.subject));
        const ratios = matching.map((row) => getValue(row, build) / peer(row));
        return { measure: `${name}, wasmtime`, value: Math.max(...ratios), atMost };
      }),
    };
  },
};

/** @type {Part} */
export const wasmtimeRun = {
  title: 'wasmtime: run time and compile time',

  async measure(settings) {
    /** @type {Row[]} */
    const rows = [];
    for (const { name, wasm } of settings.programs) {
      const task = tasks[name];
      if (!task) continue;
      console.error(`  ${name} on wasmtime`);
      const runs = settings.rounds * settings.sampleCount;
      const request = { program: { ...task(), compilations: settings.sampleCount, runs } };
      const measured = await measure(getBuilds(settings, wasm), request, Object.keys(GROUPS));
      for (const [index, group] of Object.values(GROUPS).entries()) {
        rows.push({ subject: name, group, cells: measured[index] ?? {} });
      }
    }
    return rows;
  },

  report(rows) {
    const [plain = [], suspending = [], compiling = []] = Object.values(GROUPS).map((group) =>
      rows.filter((row) => row.group === group),
    );
    /** @type {[string, number, number][]} */
    const targets = [
      ["overhead / Binaryen's", getOverheadRatio(plain), 0.12],
      [
        "run time / Binaryen's, worst program",
        getWorstRatio(filterComparable(plain), /^/, getBinaryenValue),
        1,
      ],
      ['overhead in % with `--optimize speed`', 100 * getMeanOverhead(plain, 'speed'), 5],
      ["overhead / Binaryen's, suspending", getOverheadRatio(suspending), 0.5],
      ["added compile time / Binaryen's", getOverheadRatio(compiling), 0.5],
      ["added compile time / Binaryen's, C programs", getOverheadRatio(compiling.filter(isC)), 0.5],
    ];
    return {
      text: groupRows(rows)
        .map(([group, members]) => formatOverheads(group, members))
        .join('\n\n'),
      targets: targets.map(([name, value, atMost]) => ({
        measure: `${name}, wasmtime`,
        value,
        atMost,
      })),
    };
  },
};

/**
 * @param {{ name: string, wasm: string }[]} programs
 * @returns {Promise<Row[]>}
 */
async function measureWasi(programs) {
  /** @type {Row[]} */
  const rows = [];
  for (const { name, wasm } of programs) {
    const wasi = wasiCommands[name]?.(join(tempDirectory, name));
    if (!wasi) continue;
    console.error(`  ${name} on wasmtime-wasi`);
    const builds = { fiber: { wasm, driver: 'fiber' }, balanced: await buildMultiMemory(wasm) };
    const [time = {}, ticks = {}] = await measure(builds, { wasi }, ['milliseconds', 'ticks']);
    rows.push({ subject: name, group: 'ms of CPU time', cells: time });
    rows.push({ subject: name, group: 'timer ticks', cells: ticks });
  }
  return rows;
}

/** @type {Part} */
export const wasmtimeWasi = {
  title: "wasmtime: WASI commands on tokio, beside wasmtime's own async WASI",

  measure: (settings) => measureWasi(settings.programs),

  report(rows) {
    const text = formatRows('', rows, [
      ['fiber', formatCell('fiber')],
      ['ours', formatCell('balanced')],
    ]);
    return { text, targets: [] };
  },
};

const rubyWasm = join(root, 'corpus/node_modules/@ruby/3.4-wasm-wasi/dist/ruby.wasm');

/**
 * A part of its own, since Cranelift takes minutes to compile it.
 * @type {Part}
 */
export const wasmtimeRuby = {
  ...wasmtimeWasi,
  title: "wasmtime: Ruby on tokio, beside wasmtime's own async WASI",
  measure: () => measureWasi([{ name: 'ruby', wasm: rubyWasm }]),
};

/** @type {Part} */
export const wasmtimeServer = {
  title: `wasmtime: an HTTP server with ${formatFigure(REQUEST_COUNT)} requests waiting`,

  async measure(settings) {
    const executable = process.env.BENCH_WASMTIME_SERVER ?? (await buildRelease('examples/server'));
    /** @type {[Row, Row]} */
    const [memory, time] = [
      { subject: 'memory for each request, with page tables', group: 'B', cells: {} },
      { subject: 'CPU time for each request', group: 'µs', cells: {} },
    ];
    for (const mode of ['baseline', 'fibers', 'own-store', 'shared-store']) {
      const samples = await measureServer(executable, mode, REQUEST_COUNT, 2 + settings.rounds);
      Object.assign(memory.cells, summarizePaired({ [mode]: samples.bytes }));
      Object.assign(time.cells, summarizePaired({ [mode]: samples.microseconds }));
    }
    return [memory, time];
  },

  report(rows) {
    const [memory, time] = /** @type {[Row, Row]} */ (rows);
    /** @type {(mode: string) => number} */
    const getAddedBytes = (mode) => getValue(memory, mode) - getValue(memory, 'baseline');
    return {
      text: formatRows('', rows, [
        ['waiting outside the call', formatCell('baseline')],
        ['fibers', formatCell('fibers')],
        ['ours, a store each', formatCell('own-store')],
        ['ours, 32 to a store', formatCell('shared-store')],
      ]),
      targets: ['own-store', 'shared-store'].flatMap((mode) => [
        {
          measure: `server throughput / fibers', ${mode}, wasmtime`,
          value: getValue(time, 'fibers') / getValue(time, mode),
          atLeast: 1,
        },
        {
          measure: `memory that waiting adds to a request / a fiber's, ${mode}, wasmtime`,
          value: getAddedBytes(mode) / getAddedBytes('fibers'),
          atMost: 0.5,
        },
      ]),
    };
  },
};
