import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import { root } from '../../tests/support/tools.mjs';

const cache = join(root, 'target/bench/brotli');

/**
 * The size of a file after brotli at its best quality. That is slow, so it is kept by hash.
 * @param {string} path
 * @returns {number}
 */
export function getCompressedSize(path) {
  const bytes = readFileSync(path);
  const hash = createHash('sha256').update(bytes).update(`${process.versions.brotli}`);
  const record = join(cache, hash.digest('hex'));
  if (!existsSync(record)) {
    mkdirSync(cache, { recursive: true });
    writeFileSync(record, String(brotliCompressSync(bytes).length));
  }
  return Number(readFileSync(record, 'utf8'));
}
