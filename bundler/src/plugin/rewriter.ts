// Rewrites a reference to a selected module: `new URL` gets the transformed file, and under
// `native` each way of loading selects a version at run time.
import { basename, dirname, relative } from 'node:path';
import type { Versions } from './cache.js';
import { splitQuery, toPosixPath } from './paths.js';
import type { Reference } from './references.js';

/** Adds a file to the output, and returns an expression for its URL. */
export type EmitUrl = (file: string) => string;

/** The local name of `native` from `wasm-suspend/engine`. */
export const NATIVE_FLAG = '__wasmSuspendNative';

/** Makes the code that replaces one reference. */
export class ReferenceRewriter {
  constructor(
    private readonly code: string,
    private readonly blanked: string,
    private readonly script: string,
    private readonly reference: Reference,
    private readonly source: string,
    private readonly versions: Versions,
  ) {}

  rewriteUrl(emitUrl: EmitUrl | undefined, native: boolean): string {
    const formatUrl = (file: string): string =>
      `new URL(${emitUrl?.(file) ?? this.#formatSpecifier(file)}, import.meta.url)`;
    const { original, transformed } = this.versions;
    if (!native) return formatUrl(transformed);
    // A line that starts with a bracket would continue the line before it.
    return `new URL(${NATIVE_FLAG} ? ${formatUrl(original)} : ${formatUrl(transformed)})`;
  }

  /** An import of the version that suits the engine. Only that one is fetched. */
  rewriteImport(): string {
    const { kind, span, literal, clause, specifier } = this.reference;
    const original = this.#formatSpecifier(this.versions.original);
    const transformed = this.code.slice(...literal);
    const rest = this.code.slice(literal[1], span[1]);
    const formatChoice = (load: (specifier: string) => string): string =>
      `${NATIVE_FLAG} ? ${load(original)} : ${load(transformed)}`;
    if (kind === 'call') {
      const callee = this.code.slice(span[0], literal[0]);
      return `Promise.resolve(${formatChoice((file) => callee + file + rest)})`;
    }

    const bound = this.blanked.slice(...clause).trim();
    const [, phase, name] = /^(source\s+)?([^\s,{*]+)$/.exec(bound) ?? [];
    if (phase) return `const ${name} = await (${formatChoice((file) => `import.source(${file})`)})`;
    // A lone default import is a URL, bytes or a loader, except for Vite's form of `import source`.
    if (name && !/[?&]source\b/.test(specifier)) {
      const [first, second] = [`${NATIVE_FLAG}_${name}`, `${NATIVE_FLAG}_not_${name}`];
      const imports = `import ${first} from ${original}${rest};import ${second} from ${transformed}${rest};`;
      return `${imports}const ${name} = ${NATIVE_FLAG} ? ${first} : ${second}`;
    }
    const load = `await (${formatChoice((file) => `import(${file})`)})`;
    return bound ? `const ${this.#formatBindings(load)}` : load;
  }

  /** The import clause as declarations that take their values from a namespace. */
  #formatBindings(namespace: string): string {
    const [start, end] = this.reference.clause;
    const clause = this.blanked.slice(start, end);
    const namespaceName = /\*\s*as\s+(\S+)/.exec(clause)?.[1];
    const first = /^\s*([^\s,{*]+)/.exec(clause)?.[1];
    const names = first ? [`default: ${first}`] : [];
    const list = /(?<=[{,])\s*("[^"]*"|'[^']*'|[^\s,{}*]+)(?:\s*\bas\s+([^\s,}]+))?\s*(?=[,}])/dg;
    for (const { indices, 2: alias } of clause.matchAll(list)) {
      const name = this.code.slice(start + indices![1]![0], start + indices![1]![1]);
      names.push(alias ? `${name}: ${alias}` : name);
    }
    const pattern = `{ ${names.join(', ')} }`;
    if (!namespaceName) return `${pattern} = ${namespace}`;
    return `${namespaceName} = ${namespace}${first ? `, ${pattern} = ${namespaceName}` : ''}`;
  }

  /** A string literal that names a file from the script, with the reference's query. */
  #formatSpecifier(file: string): string {
    const path = toPosixPath(relative(dirname(this.script), file));
    const { specifier } = this.reference;
    // In Rollup a `?` may be part of the name.
    const query = specifier.endsWith(`/${basename(this.source)}`) ? '' : splitQuery(specifier)[1];
    return JSON.stringify(`./${path}${query}`);
  }
}
