// What the hooks of every bundler share: the selection, the cache and the wording of problems.
import { existsSync, readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { Cache, computeDigest, type Versions } from './cache.js';
import type { Settings } from './options.js';
import { getRealPath, isModuleFile, isPackageFile, splitQuery, toPosixPath } from './paths.js';
import { transformerFile } from './polyfill.js';
import { Selection } from './selection.js';

export type Warn = (message: string) => void;

/** The modules that a transformed module imports from, and that the shim supplies. */
export const shimModules = ['wasm-suspend/2', 'wasm-suspend/1', '~s'];

/** Every module that a build has come across. The plugin may be listed more than once. */
const knownModules = new Set([transformerFile]);

export class Project {
  /** Bundlers key their own caches by plugin name, so it changes with the options. */
  readonly name: string;
  /** The scripts that start a thread, where the bundler's own module graph does not say so. */
  readonly entryScripts = new Set<string>();
  /** The names of bundled scripts. Vite passes a worker's on to the page's bundle as assets. */
  readonly chunkNames = new Set<string>();
  readonly #reportedWarnings = new Set<string>();
  #root!: string;
  #selection!: Selection;
  #cache!: Cache;

  constructor(readonly settings: Settings) {
    const patterns = [settings.include, settings.exclude].map((list) => list?.map(String));
    this.name = `wasm-suspend-${computeDigest(JSON.stringify([settings, patterns])).slice(0, 8)}`;
    this.setRoot(process.cwd());
  }

  get root(): string {
    return this.#root;
  }

  /** Sets the directory that paths in the options start from. */
  setRoot(root: string): void {
    if (getRealPath(root) === this.#root) return;
    this.#root = getRealPath(root);
    this.#selection = new Selection(this.#root, this.settings);
    const cacheDirectory = getRealPath(resolve(this.#root, this.settings.cacheDir));
    this.#cache = new Cache(cacheDirectory, this.settings);
  }

  /** Whether a path is that of a module to transform. */
  isSelected(file: string): boolean {
    if (!isModuleFile(file)) return false;
    knownModules.add(file);
    return !isPackageFile(file) && !this.#cache.contains(file) && this.#selection.has(file);
  }

  /** The selected module that a file in the cache replaces. */
  getSource(file: string): string | undefined {
    const source = this.#cache.getSource(file);
    return source && this.isSelected(source) ? source : undefined;
  }

  /** Transforms a selected module, unless the cache has the result. */
  prepareModule(file: string, warn: Warn): Versions {
    const source = getRealPath(file);
    try {
      for (const warning of this.#cache.refresh(source)) {
        this.#warnOnce(`${this.#formatPath(file)}: ${warning}`, warn);
      }
    } catch (cause) {
      throw new Error(`${this.#formatPath(file)}: ${(cause as Error).message}`, { cause });
    }
    const versions = this.#cache.getVersions(source);
    knownModules.add(versions.transformed).add(versions.original);
    return versions;
  }

  /** The transformed bytes of a selected module. */
  readTransformed(file: string, warn: Warn): Buffer {
    return readFileSync(this.prepareModule(file, warn).transformed);
  }

  /**
   * Examines a module in the output that may have been copied without being loaded.
   * Returns the bytes to replace it with if it is a copy of a selected module.
   */
  transformCopy(
    name: string,
    bytes: Uint8Array,
    origins: string[],
    warn: Warn,
  ): Buffer | undefined {
    const isCopyOf = (file: string): boolean =>
      existsSync(file) && readFileSync(file).equals(bytes);
    const files = origins.map((origin) => resolve(this.#root, splitQuery(origin)[0]));
    const source = files.find((file) => this.isSelected(file) && isCopyOf(file));
    if (source) return this.readTransformed(source, warn);
    if (![...knownModules].some(isCopyOf)) {
      warn(`${name} is not transformed by the build: another plugin made it, from an unknown file`);
    }
    return undefined;
  }

  /** The message for a selected module that reached the output by way of another plugin. */
  describeBypass(file: string): string {
    const remedy = 'list wasm-suspend first, or add the file to `exclude`';
    return `${this.#formatPath(file)} is not transformed: another plugin loaded it; ${remedy}`;
  }

  /** Warns of patterns whose module, if there is one, is not visible to the build. */
  warnOfUnmatchedPatterns(warn: Warn): void {
    for (const pattern of this.#selection.getUnmatchedPatterns()) {
      warn(`no module in this build matches \`${pattern}\`, so nothing was transformed for it`);
    }
  }

  #warnOnce(message: string, warn: Warn): void {
    if (!this.#reportedWarnings.has(message)) warn(message);
    this.#reportedWarnings.add(message);
  }

  #formatPath(file: string): string {
    return toPosixPath(relative(this.#root, file));
  }
}
