// Runs a host in another process with `watch-unwindings.mjs` preloaded.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** `start` takes flags for Node. Gives its outcome, and the bytes that each unwinding saved. */
export async function watching(start) {
  const directory = await mkdtemp(join(tmpdir(), 'wasm-suspend-'));
  try {
    const file = join(directory, 'saved.json');
    const preload = new URL('watch-unwindings.mjs', import.meta.url);
    preload.searchParams.set('file', file);
    const outcome = await start(['--import', preload.href]);
    return { outcome, saved: JSON.parse(await readFile(file, 'utf8')) };
  } finally {
    await rm(directory, { recursive: true });
  }
}
