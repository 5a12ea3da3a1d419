// The plugin's options.
import { checkOptions } from '../transformer/invoke.js';
import { getSmallBuild } from '../transformer/small.js';
import type { Options } from '../transformer/types.js';
import { checkRules, flag, string, type Rule } from '../option-rules.js';

/** A path or a glob, from the project's root, or an expression for the whole path. */
export type Pattern = string | RegExp;

/** The transform's options that concern one file or its report are of no use in a build. */
const unsupported = ['sourceMap', 'sourceMapUrl', 'explain'] as const;

export interface PluginOptions extends Omit<Options, (typeof unsupported)[number]> {
  /** The modules to transform. The default is every one, dependencies' too. */
  include?: Pattern | readonly Pattern[];
  /** Modules not to transform at build time. */
  exclude?: Pattern | readonly Pattern[];
  /** Ship the original as well, and load that on engines with native JSPI. */
  native?: boolean;
  /** Install the polyfill before the code of every entry and worker. On by default. */
  polyfill?: boolean;
  /** Transform at load time the modules that the build did not. On by default, with `polyfill`. */
  loadTime?: boolean;
  /** Where to keep results. The default is `node_modules/.cache/wasm-suspend`. */
  cacheDir?: string;
}

/** The options with their defaults, and with the transform's set apart. */
export interface Settings {
  /** Absent if every module is selected. */
  include: Pattern[] | undefined;
  exclude: Pattern[];
  native: boolean;
  polyfill: boolean;
  loadTime: boolean;
  cacheDir: string;
  transform: Options;
}

const patterns: Rule = [
  'a string, a RegExp or an array of them',
  (value) => [value].flat().every((item) => typeof item === 'string' || item instanceof RegExp),
];

export function resolveSettings(options: PluginOptions): Settings {
  const known: Record<string, Rule> = {
    include: patterns,
    exclude: patterns,
    native: flag,
    polyfill: flag,
    loadTime: flag,
    cacheDir: string,
  };
  for (const name of unsupported) {
    if (name in options) throw new TypeError(`wasm-suspend's plugin has no option \`${name}\``);
  }
  checkRules(options, known);

  const {
    include,
    exclude = [],
    native = false,
    polyfill = options.abi !== 'asyncify',
    loadTime = polyfill,
    cacheDir = 'node_modules/.cache/wasm-suspend',
    ...transform
  } = options;
  checkOptions(getSmallBuild(), transform);
  if (native && transform.abi === 'asyncify') {
    throw new TypeError("wasm-suspend's option `native` cannot go with `abi: 'asyncify'`");
  }
  if (loadTime && !polyfill) {
    throw new TypeError("wasm-suspend's option `loadTime` needs `polyfill`");
  }
  const lists = {
    include: include === undefined ? include : [include].flat(),
    exclude: [exclude].flat(),
  };
  return { ...lists, native, polyfill, loadTime, cacheDir, transform };
}
