// The plugin. Scripts are rewritten in one way everywhere; wasm is replaced in each bundler's way,
// because unplugin's own hooks carry only text.
import type { Plugin as RolldownPlugin } from 'rolldown';
import type { PluginContext } from 'rollup';
import { createUnplugin, createVitePlugin } from 'unplugin';
import type { SupportedFramework, UnpluginBuildContext, UnpluginContext } from 'unplugin';
import type { UnpluginOptions } from 'unplugin';
import type { Plugin as VitePlugin, Rollup } from 'vite';
import type { Compiler, LoaderContext } from 'webpack';
import { createEsbuildBundler, setUpEsbuild } from './esbuild.js';
import { resolveSettings, type PluginOptions } from './options.js';
import { scriptIds, splitQuery } from './paths.js';
import { Project } from './project.js';
import { createRollupBundler, createRollupHooks } from './rollup.js';
import { rewriteScript, type Bundler } from './scripts.js';
import { createViteBundler, createViteHooks } from './vite.js';
import {
  applyToWebpack,
  createWebpackBundler,
  escapeScriptLoaderPath,
  unescapeHash,
} from './webpack.js';

export const plugin = createUnplugin<PluginOptions | undefined, true>((options = {}, meta) => {
  const project = new Project(resolveSettings(options));
  const createBundlePlugin = (): UnpluginOptions => createBundleHooks(project, meta.framework);
  const createWorkerPlugin = (): VitePlugin => createVitePlugin(createBundlePlugin)() as VitePlugin;
  const finalHooks = {
    generateBundle(this: { warn(message: string): void }) {
      project.warnOfUnmatchedPatterns((message) => this.warn(message));
    },
  };
  const buildPlugin: UnpluginOptions = {
    name: 'wasm-suspend',
    vite: createViteHooks(project, createWorkerPlugin),
    rollup: finalHooks,
    rolldown: { ...finalHooks, options: ({ cwd }) => project.setRoot(cwd ?? process.cwd()) },
    webpack: (compiler) => applyToWebpack(project, compiler),
    rspack: (compiler) => applyToWebpack(project, compiler as unknown as Compiler),
    esbuild: { setup: (build) => setUpEsbuild(project, build) },
  };
  return [buildPlugin, createBundlePlugin()];
});

/** The part that Vite needs again for the bundle of each worker. */
function createBundleHooks(project: Project, framework: SupportedFramework): UnpluginOptions {
  const hooks = createRollupHooks(project);
  return {
    name: project.name,
    transform: {
      filter: { id: scriptIds },
      handler(code, id) {
        const bundler = createBundler(project, framework, this, id);
        return bundler && rewriteScript(project, bundler, code, unescapeHash(id));
      },
    },
    rollup: hooks,
    rolldown: hooks as Partial<RolldownPlugin>,
    vite: hooks as Partial<VitePlugin>,
    rspack: (compiler) => escapeScriptLoaderPath(compiler as unknown as Compiler),
    esbuild: { onLoadFilter: scriptIds, loader: 'default' },
  };
}

function createBundler(
  project: Project,
  framework: SupportedFramework,
  context: UnpluginBuildContext & UnpluginContext,
  id: string,
): Bundler | undefined {
  const native = context.getNativeBuildContext?.();
  if (native?.framework === 'esbuild') {
    return createEsbuildBundler(context, native.build, splitQuery(id)[0]);
  }
  if (native && 'loaderContext' in native) {
    return createWebpackBundler(project, native.loaderContext as LoaderContext<unknown>);
  }
  // Elsewhere unplugin passes on the bundler's own context.
  if (framework === 'vite') {
    return createViteBundler(project, context as unknown as Rollup.PluginContext, id);
  }
  const rollupContext = context as unknown as PluginContext;
  return createRollupBundler(rollupContext, id, !!rollupContext.getModuleInfo(id)?.isEntry);
}
