// Rollup, Rolldown and Vite. Whatever loads wasm there reads it from disk by its id,
// so a selected module resolves to its transformed file.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { OutputAsset, Plugin, PluginContext, ResolveIdHook } from 'rollup';
import { hasModuleHeader } from '../auto/summary.js';
import { distDirectory, isPackageFile, plainScriptNames, splitQuery } from './paths.js';
import { textFileNames, toPosixPath } from './paths.js';
import { getPolyfillSpecifier, getTransformerPathFrom, polyfillCopiedScript } from './polyfill.js';
import { resolveOwnSpecifier, transformerAssetName, transformerFile } from './polyfill.js';
import { transformerUrlId } from './polyfill.js';
import { shimModules, type Project } from './project.js';
import { formatEsImport, formatRequire, type Bundler } from './scripts.js';

/** Replaces the shim where a bundler imports what a wasm module imports. */
export const shimStubId = '\0wasm-suspend-stub';

export function createRollupBundler(context: PluginContext, id: string, isEntry: boolean): Bundler {
  const emitUrl = (file: string, name = basename(file)): string => {
    const reference = context.emitFile({ type: 'asset', name, source: readFileSync(file) });
    return `import.meta.ROLLUP_FILE_URL_${reference}`;
  };
  return {
    isEntry,
    async resolve(specifier) {
      const resolved = await context.resolve(specifier, splitQuery(id)[0]);
      return resolved?.external ? undefined : resolved?.id;
    },
    emitUrl,
    emitTransformer: () => `${emitUrl(transformerFile, 'wasm-suspend.wasm')}, scriptUrl`,
    formatImport(specifier, syntax) {
      if (syntax !== 'commonjs') return formatEsImport(specifier);
      // Without a CommonJS plugin, a UMD script is bundled as an ES module, and has no `require`.
      return `try { ${formatRequire(specifier)} } catch {}`;
    },
    watch: (file) => context.addWatchFile(file),
    warn: (message) => context.warn(message),
  };
}

export function createRollupHooks(project: Project): Partial<Plugin> {
  return {
    resolveId: {
      order: 'pre',
      async handler(specifier, importer, options) {
        if (shimModules.includes(splitQuery(specifier)[0])) return shimStubId;
        const ownFile = resolveInjectedImport(project, specifier, importer);
        if (ownFile) {
          // The build may have no plugin that resolves packages.
          const resolved = await this.resolve(specifier, importer, { ...options, skipSelf: true });
          return { id: toPosixPath(ownFile), ...resolved, moduleSideEffects: true };
        }
        return resolveModule(project, this, specifier, importer, options);
      },
    },

    load: {
      order: 'pre',
      handler(id) {
        // Any name can be imported from CommonJS without a warning.
        if (id === shimStubId) return 'module.exports = {};';
        // In watch mode the id is remembered, so this is where a new source is noticed.
        const source = textFileNames.test(id) ? undefined : project.getSource(splitQuery(id)[0]);
        if (source) {
          this.addWatchFile(source);
          project.prepareModule(source, (message) => this.warn(message));
        }
        return null;
      },
    },

    // Other formats would look for `document.currentScript` too late, and in a worker too.
    resolveFileUrl: {
      order: 'pre',
      handler({ moduleId, format, relativePath }) {
        if (!transformerUrlId.test(moduleId)) return null;
        const path = JSON.stringify(relativePath);
        return format === 'es' ? `new URL(${path}, import.meta.url).href` : path;
      },
    },

    generateBundle: {
      order: 'post',
      handler(_, bundle) {
        for (const id of this.getModuleIds()) {
          const [file] = splitQuery(id.replace(/^\0/, ''));
          if (project.isSelected(file)) this.error(project.describeBypass(file));
        }
        let hasInlinePolyfill = false;
        for (const [name, output] of Object.entries(bundle)) {
          if (output.type === 'chunk') project.chunkNames.add(name);
          else if (rewriteAsset(project, this, output) === 'script') hasInlinePolyfill = true;
        }
        if (hasInlinePolyfill && project.settings.loadTime && !bundle[transformerAssetName]) {
          const source = readFileSync(transformerFile);
          this.emitFile({ type: 'asset', fileName: transformerAssetName, source });
        }
      },
    },
  };
}

/** The file for an import that the plugin added, or that such a module has. */
function resolveInjectedImport(
  project: Project,
  specifier: string,
  importer: string | undefined,
): string | undefined {
  if ([getPolyfillSpecifier(project.settings), 'wasm-suspend/engine'].includes(specifier)) {
    return resolveOwnSpecifier(specifier);
  }
  if (!specifier.startsWith('#shim/') || !importer || !isPackageFile(importer)) return undefined;
  return join(distDirectory, specifier.slice('#shim/'.length));
}

async function resolveModule(
  project: Project,
  context: PluginContext,
  ...[specifier, importer, options]: Parameters<ResolveIdHook>
): Promise<Awaited<ReturnType<ResolveIdHook>>> {
  // What a wasm module imports is beside its source.
  const source = importer && project.getSource(splitQuery(importer)[0]);
  // A specifier with no extension may still lead to wasm, through a package's exports.
  if (!source && textFileNames.test(specifier)) return null;
  if (project.getSource(splitQuery(specifier)[0]) !== undefined) return null;
  const from = source ? toPosixPath(source) : importer;
  const resolved = await context.resolve(specifier, from, { ...options, skipSelf: true });
  if (!resolved || resolved.external) return source ? resolved : null;

  const [file, query] = splitQuery(resolved.id);
  if (!project.isSelected(file)) return source ? resolved : null;
  const { transformed } = project.prepareModule(file, (message) => context.warn(message));
  return { ...resolved, id: toPosixPath(transformed) + query };
}

/** Transforms a copied module, or adds the polyfill to a copied script. Returns which it did. */
function rewriteAsset(
  project: Project,
  context: PluginContext,
  asset: OutputAsset,
): 'module' | 'script' | undefined {
  const { fileName, source, originalFileNames = [] } = asset;
  const isScript = plainScriptNames.test(fileName) && !project.chunkNames.has(fileName);
  let replacement: Buffer | undefined;
  if (isScript) {
    const transformerPath = getTransformerPathFrom(fileName);
    replacement = polyfillCopiedScript(project.settings, Buffer.from(source), transformerPath);
  } else if (typeof source !== 'string' && hasModuleHeader(source)) {
    const warn = (message: string): void => context.warn(message);
    replacement = project.transformCopy(fileName, source, originalFileNames, warn);
  }
  if (!replacement) return undefined;
  asset.source = replacement;
  return isScript ? 'script' : 'module';
}
