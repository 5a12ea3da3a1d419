// esbuild. A selected module gets new bytes and keeps the loader that the user gave its extension.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { BuildOptions, BuildResult, PartialMessage, PluginBuild } from 'esbuild';
import type { UnpluginBuildContext, UnpluginContext } from 'unplugin';
import { plainScriptNames, splitQuery } from './paths.js';
import { getPolyfillSpecifier, polyfillCopiedScript, resolveOwnSpecifier } from './polyfill.js';
import { transformerAssetName, transformerFile } from './polyfill.js';
import type { Project, Warn } from './project.js';
import { formatEsImport, type Bundler } from './scripts.js';

/** Marks a file that is imported for its URL, since esbuild does not understand `new URL`. */
const URL_PREFIX = 'wasm-suspend-url:';

export function createEsbuildBundler(
  context: UnpluginBuildContext & UnpluginContext,
  build: PluginBuild,
  script: string,
): Bundler {
  const { bundle, format, platform } = build.initialOptions;
  const emitUrl = (file: string): string => `require(${JSON.stringify(URL_PREFIX + file)})`;
  const isEsOutput = format ? format === 'esm' : platform === 'neutral';
  return {
    // In a bundle, `inject` puts the polyfill before every script.
    isEntry: !bundle,
    formatImport: (specifier, syntax) =>
      !bundle && syntax === 'esm' ? formatEsImport(specifier) : undefined,
    async resolve(specifier) {
      const from = { kind: 'import-statement', importer: script } as const;
      const result = await build.resolve(specifier, { ...from, resolveDir: dirname(script) });
      return result.external ? undefined : result.path;
    },
    emitUrl,
    emitTransformer: () =>
      `${emitUrl(transformerFile)}, ${isEsOutput ? 'import.meta.url' : 'scriptUrl'}`,
    watch: (file) => context.addWatchFile(file),
    warn: (message) => context.warn(message),
  };
}

export function setUpEsbuild(project: Project, build: PluginBuild): void {
  const options = build.initialOptions;
  project.setRoot(options.absWorkingDir ?? process.cwd());
  options.metafile = true;
  if (options.bundle && project.settings.polyfill) {
    const polyfill = resolveOwnSpecifier(getPolyfillSpecifier(project.settings));
    options.inject = [...new Set([polyfill, ...(options.inject ?? [])])];
  }
  rejectUnwritableAssets(project, build);
  polyfillCopiedScripts(project, build);
  const loadedFiles = new Set<string>();

  build.onResolve({ filter: new RegExp(`^${URL_PREFIX}`) }, ({ path }) => ({
    path: path.slice(URL_PREFIX.length),
    pluginData: URL_PREFIX,
  }));

  build.onLoad({ filter: /./, namespace: 'file' }, ({ path, pluginData }) => {
    if (pluginData === URL_PREFIX) {
      // Without an output path there is no directory for a second file.
      const loader = (options.outdir ?? options.outfile) ? 'file' : 'dataurl';
      return { contents: readFileSync(path), loader };
    }
    if (!project.isSelected(path)) return undefined;
    loadedFiles.add(path);
    const warnings: PartialMessage[] = [];
    const contents = project.readTransformed(path, collectInto(warnings));
    return { contents, loader: 'default', warnings };
  });

  build.onEnd(({ metafile, outputFiles }) => {
    if (!metafile) return undefined;
    // Callers take the first output file for their script.
    const transformer = readFileSync(transformerFile);
    const index = outputFiles?.findIndex(({ contents }) => transformer.equals(contents)) ?? -1;
    if (index >= 0) outputFiles!.push(...outputFiles!.splice(index, 1));

    const errors: PartialMessage[] = [];
    const warnings: PartialMessage[] = [];
    for (const input of Object.keys(metafile.inputs)) {
      const [, namespace, path] = /^([^:/]{2,}:)?(.*)/s.exec(input)!;
      const file = resolve(project.root, splitQuery(path)[0]);
      const isLoadedHere = !namespace && loadedFiles.has(file);
      if (!isLoadedHere && project.isSelected(file))
        errors.push({ text: project.describeBypass(file) });
    }
    project.warnOfUnmatchedPatterns(collectInto(warnings));
    return { errors, warnings };
  });
}

function collectInto(messages: PartialMessage[]): Warn {
  return (text) => void messages.push({ text });
}

function isCopiedByLoader({ loader = {} }: BuildOptions, path: string): boolean {
  return Object.entries(loader).some(
    ([extension, name]) => ['file', 'copy'].includes(name) && path.endsWith(extension),
  );
}

/** The output's path is unknown while a script is loaded, so the transformer goes beside it. */
function polyfillCopiedScripts(project: Project, build: PluginBuild): void {
  const polyfilledFiles = new Set<string>();
  build.onLoad({ filter: plainScriptNames, namespace: 'file' }, ({ path }) => {
    if (!isCopiedByLoader(build.initialOptions, path)) return undefined;
    const original = readFileSync(path);
    const contents = polyfillCopiedScript(project.settings, original, transformerAssetName);
    if (contents) polyfilledFiles.add(path);
    return { contents: contents ?? original, loader: 'default' };
  });
  build.onEnd(({ metafile, outputFiles }: BuildResult) => {
    if (!project.settings.loadTime) return;
    const paths = Object.entries(metafile?.outputs ?? {})
      .filter(([, { inputs }]) => {
        const files = Object.keys(inputs).map((input) => resolve(project.root, input));
        return files.length === 1 && polyfilledFiles.has(files[0]);
      })
      .map(([output]) => join(resolve(project.root, dirname(output)), transformerAssetName));
    for (const path of new Set(paths)) {
      const contents = readFileSync(transformerFile);
      if (build.initialOptions.write !== false) writeFileSync(path, contents);
      else
        outputFiles?.push({ path, contents, hash: transformerAssetName, text: String(contents) });
    }
  });
}

/** esbuild pastes an asset's name into scripts, and into the metafile, which then crashes Node. */
function rejectUnwritableAssets(project: Project, build: PluginBuild): void {
  const { assetNames = '[name]' } = build.initialOptions;
  const filter = /["\t\n\r]/;
  build.onLoad({ filter, namespace: 'file' }, ({ path, pluginData }) => {
    if (pluginData === URL_PREFIX || !isCopiedByLoader(build.initialOptions, path)) return;
    const file = relative(project.root, path);
    const isPasted = (placeholder: string, text: string): boolean =>
      assetNames.includes(placeholder) && filter.test(text);
    if (!isPasted('[name]', basename(file)) && !isPasted('[dir]', dirname(file))) return;
    const cause = "esbuild does not escape a double quote, tab or newline in an asset's name";
    return { errors: [{ text: `rename ${JSON.stringify(file)}: ${cause}` }] };
  });
}
