// The configuration of load-time transforms. All copies of the package in a realm share it.
import { checkRules, type Rule } from '../option-rules.js';

/** A module that is being compiled. */
export interface ModuleSource {
  /** Its binary. Do not keep or change it. */
  bytes: Uint8Array;
  /** The URL of the response, under `compileStreaming` and `instantiateStreaming`. */
  url: string | undefined;
}

export interface AutoOptions {
  /** Returns whether a module may be transformed. The others are compiled as they are. */
  filter?: (source: ModuleSource) => boolean;
  /** A directory on Node, the name of a cache in browsers, or `false` for no cache. */
  cache?: string | boolean;
}

export interface Settings extends AutoOptions {
  /** Whether modules are transformed although the engine has JSPI. */
  overridesNative: boolean;
  /** The size limit, in bytes, for a module that can suspend only by functions it gets later. */
  maxSpeculativeSize: number;
  areCompilersPatched: boolean;
}

const settingsKey = Symbol.for('wasm-suspend.auto');

export const settings: Settings = Reflect.get(globalThis, settingsKey) ?? {
  overridesNative: false,
  maxSpeculativeSize: 0,
  areCompilersPatched: false,
};
Reflect.defineProperty(globalThis, settingsKey, { value: settings });

const autoRules: Record<keyof AutoOptions, Rule> = {
  filter: ['a function', (value) => typeof value === 'function'],
  cache: ['a string, true or false', (value) => ['string', 'boolean'].includes(typeof value)],
};

/** Sets the given options for the modules that this thread compiles from now on. */
export function configureAuto(options: AutoOptions): void {
  const unknownName = Object.keys(options).find((name) => !Object.hasOwn(autoRules, name));
  if (unknownName !== undefined) {
    throw new TypeError(`configureAuto has no option \`${unknownName}\`; it has filter and cache`);
  }
  checkRules(options, autoRules);
  Object.assign(settings, options);
}
