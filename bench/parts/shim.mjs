// What the shim costs apart from suspending: plain calls, pending calls, and its own bytes.
import { gzipSync } from 'node:zlib';
import { root } from '../../tests/support/tools.mjs';
import { formatFigure, formatRows } from '../lib/format.mjs';
import { originalProbe, getProbeBuilds, runProbe } from '../lib/probe.mjs';
import { summarizeSamples, getValue } from '../lib/statistics.mjs';

/** @import { Builds } from '../lib/builds.mjs' */
/** @import { Part, Row } from '../lib/types.mjs' */

const PENDING_DEPTH = 3;
// A process that holds many more than this many native calls dies.
const PENDING_COUNTS = { native: 20_000, balanced: 1_000_000 };

/** @type {(builds: Builds, name: string, as?: string) => Builds} */
const pickBuild = (builds, name, as = name) => (builds[name] ? { [as]: builds[name] } : {});

/** @type {Part} */
export const calls = {
  title: 'Plain calls',

  async measure(settings) {
    const chosen = await getProbeBuilds(settings, ['host.wait']);
    const builds = {
      ...pickBuild(chosen, 'original'),
      ...pickBuild(chosen, 'balanced'),
      ...pickBuild(await getProbeBuilds(settings), 'balanced', 'allImports'),
    };
    const rows = [];
    for (const engine of settings.engines) {
      for (const kind of /** @type {const} */ (['import', 'import under promising', 'export'])) {
        const cells = await runProbe(settings, engine, builds, { kind });
        rows.push({ subject: `${kind}, ${engine}`, group: engine, cells });
      }
    }
    return rows;
  },

  report: (rows) => ({
    text: formatRows('call', rows, [
      ['original, no shim', (row) => formatFigure(getValue(row, 'original'), ' ns')],
      ['ours, other import chosen', (row) => formatFigure(getValue(row, 'balanced'), ' ns')],
      ['ours, all imports', (row) => formatFigure(getValue(row, 'allImports'), ' ns')],
    ]),
    targets: [],
  }),
};

/** @type {Part} */
export const pending = {
  title: 'Memory of a pending call',

  async measure(settings) {
    /** @type {Builds} */
    const builds = {
      native: { wasm: originalProbe, driver: 'native' },
      ...pickBuild(await getProbeBuilds(settings, ['host.wait']), 'balanced'),
    };
    const rows = [];
    // jsc cannot tell its resident size.
    for (const engine of settings.engines.filter((name) => name !== 'jsc')) {
      for (const shared of [false, true]) {
        /** @type {Row['cells']} */
        const cells = {};
        for (const [name, count] of Object.entries(PENDING_COUNTS)) {
          if (name === 'native' && engine !== 'node26') continue;
          const kind = /** @type {const} */ ('pending');
          const task = { kind, depth: PENDING_DEPTH, count, shared };
          Object.assign(cells, await runProbe(settings, engine, pickBuild(builds, name), task));
        }
        const subject = `${shared ? 'one promise for all' : 'a promise each'}, ${engine}`;
        rows.push({ subject, group: engine, cells });
      }
    }
    return rows;
  },

  report: (rows) => ({
    text: formatRows(`${PENDING_DEPTH + 1} frames`, rows, [
      [
        `native JSPI, of ${formatFigure(PENDING_COUNTS.native)}`,
        (row) => formatFigure(getValue(row, 'native'), ' B'),
      ],
      [
        `ours, of ${formatFigure(PENDING_COUNTS.balanced)}`,
        (row) => formatFigure(getValue(row, 'balanced'), ' B'),
      ],
    ]),
    targets: [],
  }),
};

/** @type {Part} */
export const bundle = {
  title: 'Size of the shim',

  async measure() {
    // Not at the top: on a fresh checkout it is installed only once the run has begun.
    const { build } = await import('esbuild');
    const contents = `import 'wasm-suspend/polyfill'; export * from 'wasm-suspend';`;
    const stdin = { contents, resolveDir: root };
    const built = await build({ stdin, bundle: true, minify: true, format: 'esm', write: false });
    const code = Buffer.concat(built.outputFiles.map((file) => file.contents));
    const gzipped = summarizeSamples([gzipSync(code, { level: 9 }).length]);
    const cells = { minified: summarizeSamples([code.length]), gzipped };
    return [{ subject: 'shim, polyfill and companion', group: '', cells }];
  },

  report: (rows) => ({
    text: formatRows('', rows, [
      ['minified', (row) => formatFigure(getValue(row, 'minified') / 1000, ' kB')],
      ['and gzipped', (row) => formatFigure(getValue(row, 'gzipped') / 1000, ' kB')],
    ]),
    targets: rows.map((row) => ({
      measure: 'kB of shim, minified and gzipped',
      value: getValue(row, 'gzipped') / 1000,
      atMost: 12,
    })),
  }),
};
