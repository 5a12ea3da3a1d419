/** `worker.ts` with its imports, as a classic script. `build-scripts.mjs` writes this module. */
declare const workerSource: string;
export default workerSource;
