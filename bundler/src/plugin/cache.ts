// Transformed modules as files, which bundlers load as they would have loaded the source.
//
// Each source has one directory for each set of options, so a rebuilt source takes no more space:
//   app.wasm            the transformed module, with the source's extension
//   app.original.wasm   a copy of the source, under `native`
//   .entry.json         a `CacheEntry`
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { commitFile, stageFile } from '../files.js';
import { transform, TransformError } from '../transform.js';
import transformerDigest from '../transformer/digest.js';
import type { Settings } from './options.js';
import { getPathWithin } from './paths.js';

interface CacheEntry {
  source: string;
  /** Of the source and the transformer that the files were made from. */
  inputDigest: string;
  outputDigest: string;
  warnings: string[];
}

/** The files that replace a source. */
export interface Versions {
  transformed: string;
  original: string;
}

export function computeDigest(...parts: (string | Uint8Array)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex').slice(0, 16);
}

export class Cache {
  constructor(
    private readonly directory: string,
    private readonly settings: Settings,
  ) {}

  /** Where the files for a source are, or will be. Their names need no escaping anywhere. */
  getVersions(source: string): Versions {
    const key = computeDigest(JSON.stringify([source, this.settings.transform]));
    const { name, ext } = parse(source);
    const stem = join(this.directory, key, name.replace(/[^\w-]/g, '_'));
    const extension = ext.replace(/[^\w.-]/g, '_');
    return { transformed: stem + extension, original: `${stem}.original${extension}` };
  }

  /** Brings the files for a source up to date, and returns the transformer's warnings. */
  refresh(source: string): string[] {
    const { transformed, original } = this.getVersions(source);
    const bytes = readFileSync(source);
    if (this.settings.native && !readOptionalFile(original)?.equals(bytes)) {
      writeFile(original, bytes);
    }
    const inputDigest = computeDigest(transformerDigest, bytes);
    const entry = readEntry(transformed);
    if (entry?.inputDigest === inputDigest) {
      const isIntact = entry.outputDigest === computeDigest(readOptionalFile(transformed) ?? '');
      if (isIntact) return entry.warnings;
    }

    const { wasm, warnings } = this.#transform(bytes);
    writeFile(transformed, wasm);
    const newEntry: CacheEntry = {
      source,
      inputDigest,
      outputDigest: computeDigest(wasm),
      warnings,
    };
    writeFile(getEntryPath(transformed), JSON.stringify(newEntry));
    return warnings;
  }

  contains(file: string): boolean {
    return getPathWithin(this.directory, file) !== undefined;
  }

  /** The source that a file replaces, if it was made with these options. */
  getSource(file: string): string | undefined {
    const source = this.contains(file) ? readEntry(file)?.source : undefined;
    const isCurrent = source && getPathWithin(dirname(this.getVersions(source).transformed), file);
    return isCurrent ? source : undefined;
  }

  #transform(bytes: Uint8Array): { wasm: Uint8Array; warnings: string[] } {
    try {
      const { wasm, report } = transform(bytes, this.settings.transform);
      return { wasm, warnings: report.warnings };
    } catch (error) {
      // An object file is data for a linker that the app ships.
      const kind = error instanceof TransformError && error.kind;
      if (kind !== 'AlreadyTransformed' && kind !== 'ObjectFile') throw error;
      return { wasm: bytes, warnings: [] };
    }
  }
}

function getEntryPath(file: string): string {
  return join(dirname(file), '.entry.json');
}

function writeFile(file: string, contents: Uint8Array | string): void {
  mkdirSync(dirname(file), { recursive: true });
  commitFile(stageFile(file, contents));
}

function readOptionalFile(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

function readEntry(file: string): CacheEntry | undefined {
  try {
    return JSON.parse(readFileSync(getEntryPath(file), 'utf8')) as CacheEntry;
  } catch {
    // A missing or damaged entry is made again.
    return undefined;
  }
}
