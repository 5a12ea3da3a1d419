// Replaces a file in one step, so that a failure or a second process never sees half of it.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';

/** New contents beside the file that they are for. */
export interface Staged {
  temporary: string;
  target: string;
}

/** Stores `bytes` for `path`. A device or a pipe cannot be replaced, so it is written at once. */
export function stageFile(path: string, bytes: Uint8Array | string): Staged | undefined {
  const existing = fs.statSync(path, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) return void fs.writeFileSync(path, bytes);
  // A rename would replace a read-only file or a link without asking.
  if (existing) fs.accessSync(path, fs.constants.W_OK);
  const target = existing ? fs.realpathSync(path) : path;
  const staged = { temporary: join(dirname(target), `.wasm-suspend-${randomUUID()}`), target };
  try {
    fs.writeFileSync(staged.temporary, bytes, { flag: 'wx' });
    if (existing) fs.chmodSync(staged.temporary, existing.mode);
  } catch (error) {
    discardFile(staged);
    throw error;
  }
  return staged;
}

export function commitFile(staged: Staged | undefined): void {
  if (staged) fs.renameSync(staged.temporary, staged.target);
}

export function discardFile(staged: Staged | undefined): void {
  if (staged) fs.rmSync(staged.temporary, { force: true });
}
