// webpack and Rspack. A loader replaces the bytes of a selected module, however it is then used.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Compilation, Compiler, LoaderContext, RuleSetRule } from 'webpack';
import { hasModuleHeader } from '../auto/summary.js';
import { plainScriptNames, splitQuery } from './paths.js';
import { getTransformerPathFrom, polyfillCopiedScript } from './polyfill.js';
import { transformerAssetName, transformerFile } from './polyfill.js';
import { shimModules, type Project } from './project.js';
import { formatEsImport, formatRequire, type Bundler } from './scripts.js';

const loader = fileURLToPath(new URL('./webpack-loader.js', import.meta.url));

/** webpack and Rspack each have an escape for a `#` that is part of a path. */
export function unescapeHash(id: string): string {
  return id.replaceAll('\0#', '#').replaceAll('\u200b#', '#');
}

/** Rspack would cut a loader's path short in a directory such as `C#`. */
function escapeHashForRspack(path: string): string {
  return path.replaceAll('#', '\u200b#');
}

/** Call this just after unplugin has put the rule for its own loader first. */
export function escapeScriptLoaderPath(compiler: Compiler): void {
  const rule = compiler.options.module.rules[0] as RuleSetRule;
  const use = rule.use as (data: unknown) => { loader: string }[];
  rule.use = (data: unknown) =>
    use(data).map((item) => ({ ...item, loader: escapeHashForRspack(item.loader) }));
}

/** Returns `undefined` for a script that is only copied, which `rewriteCopiedAssets` handles. */
export function createWebpackBundler(
  project: Project,
  context: LoaderContext<unknown>,
): Bundler | undefined {
  const moduleType = context._module?.type ?? '';
  if (moduleType.startsWith('asset')) return undefined;
  const resolve = context.getResolve({ dependencyType: 'esm' });
  return {
    isEntry: project.entryScripts.has(unescapeHash(context.resourcePath)),
    formatImport: (specifier, syntax) =>
      (syntax === 'esm' || moduleType === 'javascript/esm' ? formatEsImport : formatRequire)(
        specifier,
      ),
    // If it leads nowhere, the bundler will say so.
    resolve: (specifier) =>
      resolve(context.context, specifier).then(
        (id) => (id ? unescapeHash(id) : undefined),
        () => undefined,
      ),
    watch: (file) => context.addDependency(file),
    warn: (message) => context.emitWarning(new Error(message)),
  };
}

export function applyToWebpack(project: Project, compiler: Compiler): void {
  const { Compilation } = compiler.webpack;
  const { module, output, resolve } = compiler.options;
  if (loader.includes('?')) {
    throw new Error(`wasm-suspend: a loader cannot run from a path with a \`?\`: ${loader}`);
  }
  project.setRoot(compiler.context);
  // The polyfill is large enough to be split into a chunk that a worker's entry depends on. In
  // module output for Node, Rspack's default way to load a worker's chunks cannot install that.
  if ('rspack' in compiler && output.module) output.workerChunkLoading ??= 'import';

  const path = 'rspack' in compiler ? escapeHashForRspack(loader) : loader;
  module.rules.push({
    enforce: 'pre',
    resource: (file) => project.isSelected(file),
    use: [{ loader: path, ident: `${project.name}-loader`, options: { project } }],
  });
  // An alias of `false` is an empty module.
  const stubs = shimModules.map((name) => ({ name, alias: false as const, onlyModule: true }));
  resolve.alias = Array.isArray(resolve.alias)
    ? [...stubs, ...resolve.alias]
    : { ...Object.fromEntries(shimModules.map((name) => [`${name}$`, false])), ...resolve.alias };

  compiler.hooks.thisCompilation.tap(project.name, (compilation, { normalModuleFactory }) => {
    // What the copy of an original imports is beside its source.
    normalModuleFactory.hooks.beforeResolve.tap(project.name, (request) => {
      const source = project.getSource(
        splitQuery(unescapeHash(request.contextInfo.issuer ?? ''))[0],
      );
      if (source) request.context = dirname(source);
    });

    // An entry has no issuer.
    normalModuleFactory.hooks.afterResolve.tap(project.name, ({ contextInfo, createData }) => {
      const { resource } = createData ?? {};
      if (!contextInfo.issuer && resource)
        project.entryScripts.add(splitQuery(unescapeHash(resource))[0]);
    });

    const stage = Compilation.PROCESS_ASSETS_STAGE_OPTIMIZE;
    compilation.hooks.processAssets.tap({ name: project.name, stage }, () =>
      rewriteCopiedAssets(project, compilation),
    );
  });
}

/** Transforms the modules that no loader has seen, and adds the polyfill to unbundled scripts. */
function rewriteCopiedAssets(project: Project, compilation: Compilation): void {
  const { WebpackError, sources } = compilation.compiler.webpack;
  const warn = (message: string): void => {
    compilation.warnings.push(new WebpackError(`wasm-suspend: ${message}`));
  };
  let hasInlinePolyfill = false;
  for (const { name, info, source } of compilation.getAssets()) {
    const [path] = splitQuery(name);
    let replacement: Buffer | undefined;
    if (plainScriptNames.test(path) && (info.copied || info.sourceFilename)) {
      const transformerPath = getTransformerPathFrom(path);
      replacement = polyfillCopiedScript(project.settings, source.buffer(), transformerPath);
      hasInlinePolyfill ||= replacement !== undefined;
    } else if (info.copied && hasModuleHeader(source.buffer())) {
      const origins = info.sourceFilename ? [info.sourceFilename] : [];
      replacement = project.transformCopy(name, source.buffer(), origins, warn);
    }
    if (replacement) compilation.updateAsset(name, new sources.RawSource(replacement));
  }
  if (hasInlinePolyfill && project.settings.loadTime) {
    compilation.emitAsset(
      transformerAssetName,
      new sources.RawSource(readFileSync(transformerFile)),
    );
  }
  project.warnOfUnmatchedPatterns(warn);
}
