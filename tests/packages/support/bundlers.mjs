// Builds a project's main.js into its out/main.js for Node, with each bundler.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runScript } from '../../support/tools.mjs';

/**
 * @typedef {(directory: string, plugins: any[], warn: (text: string) => void) => Promise<unknown>} Build
 * @typedef {{ forms: (keyof typeof import('./app.mjs').forms)[], build: Build }} Bundler
 */

/**
 * @param {string} name
 * @returns {Bundler}
 */
const createWebpackLike = (name) => ({
  forms: ['url', 'urlQuery', 'namespace', 'named', 'dynamic', 'source'],
  async build(directory, plugins, warn) {
    const { default: bundle } = await import(name);
    const compiler = bundle({
      mode: 'production',
      context: directory,
      entry: './main.js',
      target: 'node20',
      experiments: { asyncWebAssembly: true, sourceImport: true, outputModule: true },
      output: { path: join(directory, 'out'), filename: '[name].js', module: true },
      module: { rules: [{ resourceQuery: /url/, type: 'asset/resource' }] },
      optimization: { minimize: false },
      plugins,
    });
    /** @type {import('webpack').Stats} */
    const stats = await new Promise((resolve, reject) => {
      compiler.run((/** @type {Error} */ error, /** @type {any} */ result) => {
        compiler.close(() => (error ? reject(error) : resolve(result)));
      });
    });
    const { errors = [], warnings = [] } = stats.toJson('errors-warnings');
    if (errors.length > 0) throw new Error(errors.map(({ message }) => message).join('\n'));
    for (const { message } of warnings) warn(message);
  },
});

/** @type {Record<string, Bundler>} */
export const bundlers = {
  vite: {
    forms: ['url', 'init', 'namespace', 'named', 'dynamic', 'source'],
    async build(directory, plugins, warn) {
      const { build, createLogger } = await import('vite');
      await build({
        root: directory,
        logLevel: 'warn',
        customLogger: { ...createLogger('silent'), warn, warnOnce: warn },
        ssr: { noExternal: true },
        build: { ssr: 'main.js', ssrEmitAssets: true, outDir: 'out', assetsInlineLimit: 0 },
        plugins,
      });
    },
  },
  rollup: {
    forms: ['url', 'loader'],
    async build(directory, plugins, warn) {
      const { rollup } = await import('rollup');
      const { nodeResolve } = await import('@rollup/plugin-node-resolve');
      const { wasm } = await import('@rollup/plugin-wasm');
      const bundle = await rollup({
        input: join(directory, 'main.js'),
        plugins: [plugins, nodeResolve(), wasm({ targetEnv: 'auto-inline' })],
        onwarn: ({ message }) => warn(message),
      });
      await bundle.write({ dir: join(directory, 'out') });
    },
  },
  rolldown: {
    forms: ['url', 'bytes', 'source'],
    async build(directory, plugins, warn) {
      const { build } = await import('rolldown');
      await build({
        cwd: directory,
        input: 'main.js',
        platform: 'node',
        moduleTypes: { '.wasm': 'binary' },
        checks: { pluginTimings: false },
        experimental: { wasmSourcePhase: 'fs' },
        output: { dir: 'out' },
        plugins,
        onwarn: ({ message }) => warn(message),
      });
    },
  },
  webpack: createWebpackLike('webpack'),
  rspack: createWebpackLike('@rspack/core'),
  esbuild: {
    forms: ['url', 'asset'],
    async build(directory, plugins, warn) {
      const { build } = await import('esbuild');
      const { warnings } = await build({
        absWorkingDir: directory,
        entryPoints: ['main.js'],
        outdir: 'out',
        bundle: true,
        format: 'esm',
        platform: 'node',
        loader: { '.wasm': 'file' },
        logLevel: 'silent',
        plugins,
      });
      for (const { text } of warnings) warn(text);
    },
  },
};

/**
 * The project's own copy of a bundler's plugin.
 * @param {string} name
 * @param {string} directory
 * @returns {Promise<(options?: object) => any>}
 */
export async function importPlugin(name, directory) {
  const path = createRequire(join(directory, 'main.js')).resolve(`wasm-suspend/${name}`);
  return (await import(pathToFileURL(path).href)).default;
}

/**
 * Builds in the project's directory, as a user would, and gives the warnings.
 * @param {string} name
 * @param {string} directory
 * @param {object} [options]
 * @param {object[]} [before] Other plugins.
 * @returns {Promise<string[]>}
 */
export async function build(name, directory, options, before = []) {
  process.chdir(directory);
  /** @type {string[]} */
  const warnings = [];
  const plugins = [...before, (await importPlugin(name, directory))(options)];
  await bundlers[name].build(directory, plugins, (text) => warnings.push(text));
  return warnings;
}

/**
 * Runs what was built, and parses what it printed.
 * @param {import('../../support/tools.mjs').Engine} engine
 * @param {string} directory
 * @returns {Promise<unknown>}
 */
export async function runBuilt(engine, directory) {
  return JSON.parse(await runScript(engine, join(directory, 'out/main.js'), { timeout: 20_000 }));
}
