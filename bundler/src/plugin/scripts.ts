// Rewrites a script that the bundler processes: its references to selected modules, and its start.
//
// Bundlers keep the order of modules only where one imports the other. So the polyfill is imported
// by every script that could observe it, as well as by every entry.
import { existsSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import MagicString from 'magic-string';
import { isPackageFile, scriptIds, splitQuery, textFileNames } from './paths.js';
import { getPolyfillSpecifier, getSpecifierFor, mentionsWebAssembly } from './polyfill.js';
import { transformerUrlId } from './polyfill.js';
import type { Project, Warn } from './project.js';
import { scanScript, type Reference, type ScriptSummary } from './references.js';
import { NATIVE_FLAG, ReferenceRewriter, type EmitUrl } from './rewriter.js';

/** What rewriting one script needs from its bundler. */
export interface Bundler {
  isEntry: boolean;
  /** The id of the module that a specifier in the script leads to. */
  resolve(specifier: string): Promise<string | undefined>;
  /** Absent where the bundler understands `new URL`. */
  emitUrl?: EmitUrl;
  /** Emits the transformer, and returns the arguments of `new URL` for it. Absent likewise. */
  emitTransformer?(): string;
  /** A statement that loads `specifier`, if a script of that syntax is to have one. */
  formatImport(specifier: string, syntax: ScriptSummary['syntax']): string | undefined;
  watch(file: string): void;
  warn: Warn;
}

/** A script without a match needs no change, unless it is an entry. */
const relevantCode = /wasm|WebAssembly|import\.meta\.url/;

export function formatEsImport(specifier: string): string {
  return `import ${JSON.stringify(specifier)};`;
}

export function formatRequire(specifier: string): string {
  return `require(${JSON.stringify(specifier)});`;
}

export async function rewriteScript(
  project: Project,
  bundler: Bundler,
  code: string,
  id: string,
): Promise<{ code: string; map: string } | undefined> {
  const [script] = splitQuery(id);
  const output = new MagicString(code);
  if (transformerUrlId.test(script)) redirectTransformerUrl(output, bundler);
  else if (isPackageFile(script) || !(bundler.isEntry || relevantCode.test(code))) return undefined;
  else await rewriteAppScript(project, bundler, output, script);
  if (!output.hasChanged()) return undefined;
  const map = output.generateMap({ hires: 'boundary', source: script, includeContent: true });
  return { code: output.toString(), map: map.toString() };
}

function redirectTransformerUrl(output: MagicString, bundler: Bundler): void {
  const [reference] = scanScript(output.original).references.filter(({ kind }) => kind === 'url');
  if (!reference || !bundler.emitTransformer) return;
  output.update(...reference.span, `new URL(${bundler.emitTransformer()})`);
  output.prepend("import { scriptUrl } from './script-url.js';");
}

async function rewriteAppScript(
  project: Project,
  bundler: Bundler,
  output: MagicString,
  script: string,
): Promise<void> {
  const code = output.original;
  const { references, blanked, syntax, insertionOffset } = scanScript(code);
  const native = project.settings.native && syntax === 'esm';
  let loadsSelected = false;

  for (const reference of references) {
    const file = await resolveReference(bundler, reference, script);
    if (file === undefined) continue;
    // A script that is named by its URL is a worker's or a worklet's.
    if (reference.kind === 'url' && scriptIds.test(file)) project.entryScripts.add(file);
    const source = project.isSelected(file) ? file : project.getSource(file);
    if (source === undefined) continue;
    loadsSelected = true;
    bundler.watch(source);
    const versions = project.prepareModule(source, bundler.warn);
    const rewriter = new ReferenceRewriter(code, blanked, script, reference, source, versions);
    if (reference.kind === 'url') {
      output.update(...reference.span, rewriter.rewriteUrl(bundler.emitUrl, native));
    } else if (native) {
      output.update(...reference.span, rewriter.rewriteImport());
    }
  }

  const needsPolyfill = bundler.isEntry || loadsSelected || mentionsWebAssembly(code);
  if (project.settings.polyfill && needsPolyfill && syntax !== 'markup') {
    const specifier = getSpecifierFor(script, getPolyfillSpecifier(project.settings));
    output.appendLeft(insertionOffset, bundler.formatImport(specifier, syntax) ?? '');
  }
  if (native && loadsSelected) {
    const specifier = JSON.stringify(getSpecifierFor(script, 'wasm-suspend/engine'));
    output.appendLeft(insertionOffset, `import { native as ${NATIVE_FLAG} } from ${specifier};`);
  }
}

/** The file that a reference leads to. Imports that cannot be of wasm are not resolved. */
async function resolveReference(
  bundler: Bundler,
  { kind, specifier }: Reference,
  script: string,
): Promise<string | undefined> {
  const sibling = kind === 'url' ? resolveUrl(script, specifier) : undefined;
  if (sibling) return sibling;
  const [path] = splitQuery(specifier);
  const mayBeWasm = specifier.includes('wasm') || /\/[^/]*\.\w+$/.test(path);
  const id = mayBeWasm && !textFileNames.test(path) ? await bundler.resolve(specifier) : undefined;
  return id && splitQuery(id)[0];
}

/** The file that a URL in a script names. */
function resolveUrl(script: string, url: string): string | undefined {
  try {
    const file = fileURLToPath(new URL(url, pathToFileURL(script)));
    return existsSync(file) ? file : undefined;
  } catch {
    // It is a URL of some other scheme, or none at all.
    return undefined;
  }
}
