// What Vite adds to Rollup: pages, workers, a public directory and server builds.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { PluginContext } from 'rollup';
import type { IndexHtmlTransformResult, Plugin, ResolvedConfig, Rollup, UserConfig } from 'vite';
import { hasModuleHeader } from '../auto/summary.js';
import { isPackageFile, plainScriptNames, splitQuery, toPosixPath } from './paths.js';
import { createInlinePolyfill, getPolyfillSpecifier, getSpecifierFor } from './polyfill.js';
import { getTransformerPathFrom, mentionsWebAssembly, polyfillCopiedScript } from './polyfill.js';
import { transformerAssetName, transformerFile } from './polyfill.js';
import type { Project } from './project.js';
import { createRollupBundler, shimStubId } from './rollup.js';
import { formatEsImport, type Bundler } from './scripts.js';
import { createMiddleware } from './vite-server.js';

const configs = new WeakMap<Project, ResolvedConfig>();
const projectsWithInlinePolyfill = new WeakSet<Project>();

/** The expressions for the URLs of the modules that server builds have emitted. */
const serverAssetUrls = new Set<string>();

/** The public files that one build has replaced. The plugin may be listed more than once. */
const emittedNames = new Set<string>();

type Context = Pick<Rollup.PluginContext, 'environment'>;

interface Target {
  config: Pick<ResolvedConfig, 'base' | 'build' | 'command' | 'publicDir'>;
  isServer: boolean;
}

/** Vite 5 has no environments. */
function getTarget(project: Project, context: Context): Target {
  const environmentConfig = context.environment?.config;
  const config = environmentConfig ?? configs.get(project)!;
  const isServer = environmentConfig ? environmentConfig.consumer === 'server' : !!config.build.ssr;
  return { config, isServer };
}

export function createViteBundler(
  project: Project,
  context: Rollup.PluginContext,
  id: string,
): Bundler {
  const { config, isServer } = getTarget(project, context);
  const isDev = config.command === 'serve';
  const isEntry = isDev ? /[?&]worker_file\b/.test(id) : !!context.getModuleInfo(id)?.isEntry;
  const bundler = createRollupBundler(context as unknown as PluginContext, id, isEntry);
  if (isDev) {
    // The file is where its URL says, and a script without imports may be loaded as a classic one.
    const formatImport: Bundler['formatImport'] = (specifier, syntax) =>
      syntax === 'esm' || isServer
        ? bundler.formatImport(specifier, syntax)
        : createInlinePolyfill(project.settings, config.base + transformerAssetName, false);
    return { ...bundler, emitUrl: undefined, emitTransformer: undefined, formatImport };
  }
  if (!isServer) {
    // Vite handles `new URL` for browsers, but inlines every asset of a library.
    const emitTransformer = config.build.lib ? bundler.emitTransformer : undefined;
    return { ...bundler, emitUrl: undefined, emitTransformer };
  }
  const emitUrl = (file: string): string => {
    if (!(config.build.emitAssets ?? config.build.ssrEmitAssets)) {
      context.warn(`${splitQuery(id)[0]} loads wasm, which needs build.ssrEmitAssets`);
    }
    const expression = bundler.emitUrl!(file);
    serverAssetUrls.add(expression);
    return expression;
  };
  return { ...bundler, emitUrl };
}

/** `createWorkerPlugin` makes the plugin that serves every bundle. */
export function createViteHooks(
  project: Project,
  createWorkerPlugin: () => Plugin,
): Partial<Plugin> {
  /** Vite's graph has the transformed file, and not the source. */
  const refreshModule = (file: string): boolean => {
    if (!project.isSelected(file)) return false;
    project.prepareModule(file, configs.get(project)!.logger.warn);
    return true;
  };

  return {
    config: (config) => ({
      worker: { plugins: () => [createWorkerPlugin()] },
      resolve: { dedupe: ['wasm-suspend'] },
      optimizeDeps: { exclude: ['wasm-suspend'] },
      build: { assetsInlineLimit: createInlineFilter(config) },
    }),

    configResolved(config) {
      configs.set(project, config);
      project.setRoot(config.root);
    },

    configureServer(server) {
      server.middlewares.use(createMiddleware(project, server));
    },

    transformIndexHtml: {
      order: 'pre',
      handler: (html, { filename }) => addPolyfillToPage(project, html, filename),
    },

    load: {
      order: 'pre',
      filter: { id: /wasm-suspend-stub/ },
      // A dev server hands modules to the browser as they are.
      handler(id) {
        const isDev = id === shimStubId && getTarget(project, this).config.command === 'serve';
        return isDev ? 'export {};' : null;
      },
    },

    hotUpdate({ file, type }) {
      if (type === 'delete' || !refreshModule(file)) return;
      this.environment.moduleGraph.invalidateAll();
      this.environment.hot.send({ type: 'full-reload' });
      return [];
    },

    // Vite 5 calls this instead.
    handleHotUpdate({ file, server }) {
      if (!refreshModule(file)) return;
      server.moduleGraph.invalidateAll();
      server.ws.send({ type: 'full-reload' });
      return [];
    },

    resolveFileUrl: {
      order: 'pre',
      handler({ relativePath, referenceId }) {
        if (!serverAssetUrls.has(`import.meta.ROLLUP_FILE_URL_${referenceId}`)) return null;
        return `new URL(${JSON.stringify(relativePath)}, import.meta.url).href`;
      },
    },

    renderStart: () => emittedNames.clear(),

    generateBundle() {
      replacePublicFiles(project, this);
      project.warnOfUnmatchedPatterns((message) => this.warn(message));
    },
  };
}

/** A `data:` URL would load the transformer eagerly, and would hide a script from the polyfill. */
function createInlineFilter({
  build,
}: UserConfig): (file: string, bytes: Buffer) => boolean | undefined {
  const limit = build?.assetsInlineLimit;
  return (file, bytes) => {
    if (isPackageFile(file) && hasModuleHeader(bytes)) return false;
    if (plainScriptNames.test(file) && mentionsWebAssembly(bytes)) return false;
    if (typeof limit === 'function') return limit(file, bytes);
    return limit === undefined ? undefined : bytes.length < Number(limit);
  };
}

/** A page's inline classic scripts run before its modules, so they need their own copy. */
function addPolyfillToPage(project: Project, page: string, file: string): IndexHtmlTransformResult {
  const { settings } = project;
  if (!settings.polyfill) return page;
  const config = configs.get(project)!;
  const url = getTransformerUrl(config, relative(config.root, file));
  const classicScript = /(<script(?:\s+type=["']?text\/javascript["']?)?\s*>)(.*?)(?=<\/script)/gis;
  const html = page.replace(classicScript, (original, tag: string, code: string) => {
    const script = polyfillCopiedScript(settings, Buffer.from(code), url);
    if (script) projectsWithInlinePolyfill.add(project);
    return script ? tag + script.toString() : original;
  });
  const children = formatEsImport(getSpecifierFor(file, getPolyfillSpecifier(settings)));
  return { html, tags: [{ tag: 'script', attrs: { type: 'module' }, children }] };
}

/** An absolute URL also serves a script that `importScripts` loads, which cannot find its own. */
function getTransformerUrl({ base }: Target['config'], name: string): string {
  return base.startsWith('.') ? getTransformerPathFrom(name) : base + transformerAssetName;
}

/** Vite has copied the public directory by now, and output is written over the copies. */
function replacePublicFiles(project: Project, context: Rollup.PluginContext): void {
  const { config } = getTarget(project, context);
  const emit = (fileName: string, source: Buffer): void => {
    if (!emittedNames.has(fileName)) context.emitFile({ type: 'asset', fileName, source });
    emittedNames.add(fileName);
  };
  let hasInlinePolyfill = projectsWithInlinePolyfill.has(project);
  const isCopied = config.build.copyPublicDir && existsSync(config.publicDir);
  const paths = isCopied
    ? readdirSync(config.publicDir, { recursive: true, encoding: 'utf8' })
    : [];
  for (const name of paths.map(toPosixPath)) {
    const file = join(config.publicDir, name);
    if (project.isSelected(file)) {
      emit(
        name,
        project.readTransformed(file, (message) => context.warn(message)),
      );
    } else if (plainScriptNames.test(name) && statSync(file, { throwIfNoEntry: false })?.isFile()) {
      const url = getTransformerUrl(config, name);
      const script = polyfillCopiedScript(project.settings, readFileSync(file), url);
      if (script) emit(name, script);
      hasInlinePolyfill ||= script !== undefined;
    }
  }
  if (hasInlinePolyfill && project.settings.loadTime) {
    emit(transformerAssetName, readFileSync(transformerFile));
  }
}
