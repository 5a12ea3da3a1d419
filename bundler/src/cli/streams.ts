// Blocking reads and writes on standard streams, which a parent may have made non-blocking.
import { readSync, writeSync } from 'node:fs';

export function readAll(descriptor: number): Uint8Array {
  const chunks: Uint8Array[] = [];
  const buffer = new Uint8Array(1 << 16);
  for (;;) {
    const length = retryUntilReady(() => readSync(descriptor, buffer));
    if (length === 0) return Buffer.concat(chunks);
    chunks.push(buffer.slice(0, length));
  }
}

export function writeAll(descriptor: number, bytes: Uint8Array): void {
  for (let offset = 0; offset < bytes.length;) {
    offset += retryUntilReady(() => writeSync(descriptor, bytes, offset));
  }
}

function retryUntilReady(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
