// The script of the worker that `thread.ts` starts. It gets one job at a time.
import type { TransformError } from '../transformer/types.js';
import { writeCache } from './cache/index.js';
import { getNodeModule } from './host.js';
import { runJob, type Job, type JobReply } from './job.js';

const port = (getNodeModule('worker_threads')?.parentPort ?? globalThis) as unknown as MessagePort;

port.addEventListener('message', async ({ data: job }: MessageEvent<Job>) => {
  try {
    const wasm = runJob(job);
    if (job.cacheAddress) await writeCache(job.cacheAddress, wasm);
    port.postMessage({ wasm } satisfies JobReply, [wasm.buffer]);
  } catch (error) {
    const { kind, message } = error as TransformError;
    port.postMessage({ kind, message } satisfies JobReply);
  }
});
