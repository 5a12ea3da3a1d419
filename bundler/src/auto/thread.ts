// Runs jobs on a worker, one at a time, which also limits the memory that they take.
import { TransformError } from '../transformer/types.js';
import { getNodeModule, NativePromise } from './host.js';
import type { Job, JobReply } from './job.js';
import workerSource from './worker-source.js';

/** How long an idle worker keeps its compiled transformer for another module. */
const IDLE_TIMEOUT_MS = 1000;

interface Thread {
  postMessage(job: Job, transfer: ArrayBuffer[]): void;
  terminate(): unknown;
  /** On Node, these set whether the worker keeps the process alive. */
  ref?(): void;
  unref?(): void;
}

let thread: Thread | undefined;
let isWorkerUnavailable = false;
let idleTimer: ReturnType<typeof setTimeout> | undefined;
let lastReply: Promise<unknown> | undefined;
let resolveReply: ((reply: JobReply | undefined) => void) | undefined;

/**
 * Transfers `job.input`. Resolves to `undefined` if no worker can run, as in a worklet or under a
 * Content Security Policy that forbids `blob:`.
 */
export async function runJobOnWorker(job: Job): Promise<Uint8Array<ArrayBuffer> | undefined> {
  const reply = await (lastReply = postJobAfter(lastReply, job));
  if (!reply || reply.wasm) return reply?.wasm;
  throw reply.kind ? new TransformError(reply.kind, reply.message) : new Error(reply.message);
}

async function postJobAfter(previous: unknown, job: Job): Promise<JobReply | undefined> {
  await previous;
  if (isWorkerUnavailable) return undefined;
  try {
    clearTimeout(idleTimer);
    thread ??= startThread();
    thread.ref?.();
    thread.postMessage(job, [job.input.buffer]);
    const reply = await new NativePromise<JobReply | undefined>((resolve) => {
      resolveReply = resolve;
    });
    thread?.unref?.();
    idleTimer = setTimeout(stopThread, IDLE_TIMEOUT_MS);
    idleTimer.unref?.();
    return reply;
  } catch {
    disableWorker();
    return undefined;
  }
}

function startThread(): Thread {
  const NodeWorker = globalThis.document ? undefined : getNodeModule('worker_threads')?.Worker;
  if (NodeWorker) {
    // The preloads of this process have no use there.
    return new NodeWorker(workerSource, { eval: true, execArgv: [] })
      .on('message', (reply: JobReply) => resolveReply?.(reply))
      .on('error', disableWorker);
  }
  const url = URL.createObjectURL(new Blob([workerSource], { type: 'text/javascript' }));
  const worker = new Worker(url);
  worker.onmessage = ({ data }: MessageEvent<JobReply>) => resolveReply?.(data);
  worker.onerror = (event) => (event.preventDefault(), disableWorker());
  return {
    postMessage: (job, transfer) => worker.postMessage(job, transfer),
    terminate: () => (worker.terminate(), URL.revokeObjectURL(url)),
  };
}

function stopThread(): void {
  thread?.terminate();
  // The last reply holds a transformed module.
  thread = lastReply = resolveReply = undefined;
}

function disableWorker(): void {
  isWorkerUnavailable = true;
  resolveReply?.(undefined);
  stopThread();
}
