// The two forms in which a script gets the polyfill: an import, and inline text.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import transformerDigest from '../transformer/digest.js';
import type { Settings } from './options.js';
import { distDirectory, toPosixPath } from './paths.js';
import { scanScript } from './references.js';

export const transformerFile = join(distDirectory, 'bundler/transformer/small.wasm');

/** The transformer's name in the output directory, for scripts that have the polyfill inline. */
export const transformerAssetName = `wasm-suspend-${transformerDigest.slice(0, 8)}.wasm`;

/** The id of the module that says where the transformer is, in any copy of the package. */
export const transformerUrlId = /[\\/]bundler[\\/]inject[\\/]transformer-url\.js$/;

const INLINE_MARKER = '/*wasm-suspend*/';

export function getPolyfillSpecifier({ loadTime, native }: Settings): string {
  if (!loadTime) return 'wasm-suspend/polyfill';
  return `wasm-suspend/inject/${native ? 'load-time-native' : 'load-time'}`;
}

/** The file of this copy of the package that one of its specifiers names. */
export function resolveOwnSpecifier(specifier: string): string {
  return createRequire(import.meta.url).resolve(specifier);
}

/**
 * How `script` can import a module of this package. The bare specifier lets the user's `external`
 * settings apply, but a linked package may not be able to resolve it.
 */
export function getSpecifierFor(script: string, specifier: string): string {
  const file = resolveOwnSpecifier(specifier);
  try {
    if (createRequire(script).resolve(specifier) === file) return specifier;
  } catch {
    // The package is not visible from there, or the script is no file.
  }
  return toPosixPath(file);
}

/** Any code that can observe the polyfill has this name in it. */
export function mentionsWebAssembly(code: string | Buffer): boolean {
  return code.includes('WebAssembly');
}

/**
 * One line that is valid in a classic script, in CommonJS and in an ES module.
 * `transformerPath` is a URL, absolute or relative to the script.
 */
export function createInlinePolyfill(
  { loadTime, native }: Settings,
  transformerPath: string,
  isEsModule: boolean,
): string {
  const readScript = (path: string): string =>
    readFileSync(fileURLToPath(new URL(path, import.meta.url)), 'utf8').trim();
  const start = `${INLINE_MARKER}if(typeof WebAssembly=="object"`;
  if (!loadTime) return `${start})${readScript('../../polyfill.classic.js')}`;
  // A bundled copy that ran earlier has the more reliable URL for the transformer.
  const isFirst = '!globalThis[Symbol.for("wasm-suspend.auto")]';
  const body = readScript('../inject/inline.classic.js');
  const path = JSON.stringify(transformerPath).replaceAll('<', '\\x3c');
  const values = [path, isEsModule ? 'import.meta.url' : 'void 0', !native];
  return `${start}&&${isFirst})((transformerPath,moduleUrl,overridesNative)=>{${body}})(${values});`;
}

/** The URL of `transformerAssetName` relative to the output file `name`. */
export function getTransformerPathFrom(name: string): string {
  return posix.relative(posix.dirname(toPosixPath(name)), transformerAssetName);
}

/** Returns a script that the bundler only copies with the polyfill inline, if it needs that. */
export function polyfillCopiedScript(
  settings: Settings,
  script: Buffer,
  transformerPath: string,
): Buffer | undefined {
  if (!settings.polyfill || !mentionsWebAssembly(script) || script.includes(INLINE_MARKER)) return;
  // With a character for each byte, text in any encoding stays as it is.
  const code = script.toString('latin1');
  const bomLength = code.startsWith('\xef\xbb\xbf') ? 3 : 0;
  const { syntax, insertionOffset } = scanScript(code.slice(bomLength));
  const polyfill = createInlinePolyfill(settings, transformerPath, syntax === 'esm');
  const offset = bomLength + insertionOffset;
  return Buffer.concat([
    script.subarray(0, offset),
    Buffer.from(polyfill),
    script.subarray(offset),
  ]);
}
