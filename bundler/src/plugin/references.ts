// Finds where a script names a file, and where code can be added to it.
//
// Scripts come as JavaScript, TypeScript, JSX or components, in syntax that only the bundler's own
// parser knows. So this searches a copy in which strings and comments are blanked out.
import { stripLiteral } from 'strip-literal';

/** A range of offsets in a script. */
export type Span = [start: number, end: number];

export interface Reference {
  /** `new URL(…, import.meta.url)`, `import(…)`, or `import … from …`. */
  kind: 'url' | 'call' | 'statement';
  /** The whole expression or statement. */
  span: Span;
  /** The string literal, with its quotes. */
  literal: Span;
  /** The literal's value. */
  specifier: string;
  /** What a statement binds, such as `* as name`. */
  clause: Span;
}

export interface ScriptSummary {
  references: Reference[];
  /** The script without the contents of its strings and comments. */
  blanked: string;
  /** `unknown` is valid in any module system; `markup` is a component without an import. */
  syntax: 'esm' | 'commonjs' | 'unknown' | 'markup';
  /** Where a statement can be added so that it runs first. */
  insertionOffset: number;
}

const literal = String.raw`(?<literal>"[^"\n]*"|'[^'\n]*'|\x60[^\x60$]*\x60)`;
const keyword = String.raw`(?<![\w$.])import\b`;
const forms: Record<Reference['kind'], string> = {
  // Vite puts `'' +` before the literal in the dependencies that it bundles ahead.
  url: String.raw`\bnew\s+URL\s*\(\s*(?:(?:''|"")\s*\+\s*)?${literal}\s*,\s*import\.meta\.url\s*(?:,\s*)?\)`,
  call: String.raw`${keyword}(?:\.source)?\s*\(\s*${literal}\s*(?:,[^()]*)?\)`,
  statement: String.raw`${keyword}(?!\s*type\s+(?!from\b))(?:(?<clause>[^'"().;{]*(?:\{[^{}]*\})?\s*)\bfrom)?\s*${literal}(?:\s*with\s*\{[^{}]*\})?`,
};

/** Directives, such as "use strict", must stay first. A string that an operator follows is none. */
const prologue =
  /^\s*(?:(?:"[^"\n]*"|'[^'\n]*')(?:[ \t]*;|[ \t\r]*\n(?!\s*[-+*/%.,?([`<>=&|^]))\s*)*/;
const esmSyntax =
  /(?<![\w$.])(?:import\.meta\b|export\s*[{*]|export\s+(?:default|const|let|var|function|async|class)\b)/;
/** `exports` and `module` alone do not count: they are common names around wasm. */
const commonJsSyntax =
  /(?<![\w$.])(?:module\.exports\b|typeof\s+(?:module|exports)\b|exports(?:\.[\w$]+|\[[^\]]*\])\s*=(?!=)|require\s*\()|defineProperty\(\s*exports\b/;

export function scanScript(code: string): ScriptSummary {
  const hashbang = /^#!.*\r?\n/.exec(code)?.[0] ?? '';
  const blanked = ' '.repeat(hashbang.length) + stripLiteral(code.slice(hashbang.length));
  const references = Object.entries(forms).flatMap(([kind, form]) =>
    Array.from(blanked.matchAll(new RegExp(form, 'dg')), ({ indices }): Reference => {
      const { literal, clause = [0, 0] as Span } = indices!.groups!;
      const specifier = unescapeLiteral(code.slice(literal[0] + 1, literal[1] - 1));
      return { kind: kind as Reference['kind'], span: indices![0]!, literal, specifier, clause };
    }),
  );
  const firstImport = references.find(({ kind }) => kind === 'statement')?.span[0];
  if (/^\s*(?:<|---)/.test(blanked)) {
    const syntax = firstImport === undefined ? 'markup' : 'esm';
    return { references, blanked, syntax, insertionOffset: firstImport ?? 0 };
  }
  const isEsModule = firstImport !== undefined || esmSyntax.test(blanked);
  const syntax = isEsModule ? 'esm' : commonJsSyntax.test(blanked) ? 'commonjs' : 'unknown';
  const prologueEnd = prologue.exec(blanked)![0].length;
  // At the end of a script without statements, there may be an open line comment.
  const insertionOffset = prologueEnd === code.length ? hashbang.length : prologueEnd;
  return { references, blanked, syntax, insertionOffset };
}

function unescapeLiteral(text: string): string {
  return text.replace(/\\(?:x(..)|u\{(\w+)\}|u(....)|(.))/g, (_, x, braced, u, other: string) => {
    if (other === undefined) return String.fromCodePoint(parseInt(x ?? braced ?? u, 16));
    return { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }[other] ?? other;
  });
}
