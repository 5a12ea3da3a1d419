// Appended to Emscripten's glue: prints how many times the main thread suspended.
/* global Asyncify */
if (require('node:worker_threads').isMainThread) {
  const { allocateData } = Asyncify;
  let suspensionCount = 0;
  Asyncify.allocateData = () => {
    suspensionCount++;
    return allocateData();
  };
  process.on('exit', () => require('node:fs').writeSync(1, `${suspensionCount} suspensions\n`));
}
