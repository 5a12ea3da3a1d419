// Usage: run.mjs native|package|polyfill LOADER
// Runs each schedule on a new instance of the working directory's guest. Prints, for each call,
// `right`, a wrong value or an error.
import { readFileSync } from 'node:fs';

const [entryPoint, loader] = process.argv.slice(2);
// Emscripten's glue looks for `Suspending` on the globals, whoever instantiates.
if (entryPoint !== 'native') await import('wasm-suspend/polyfill');
const api = entryPoint === 'package' ? await import('wasm-suspend') : WebAssembly;
const { loaders, startEmscripten } = await import('./loaders.mjs');

const module = new WebAssembly.Module(
  readFileSync(entryPoint === 'native' ? 'guest.wasm' : 'out.wasm'),
);
const instantiate = (imports) => api.instantiate(module, imports);

/** `kN` and `dN` start call N with `keep` and `deepen`, `eN` ends it, and `s` calls `scribble`. */
const schedules = {
  sequential: 'k1 s e1 d2 e2 s k3 e3',
  'last in, first out': 'd1 d2 k3 s e3 s e2 s e1',
  'first in, first out': 'k1 k2 k3 e1 e2 e3',
  'new calls after the first ends': 'k1 k2 e1 s k3 k4 s e2 e3 e4',
  'the first goes deeper': 'd1 k2 e1 e2 k3 e3',
};

async function runSchedule(schedule) {
  const [resumers, calls, outcomes] = [[], [], []];
  const guest = await loaders[loader](
    instantiate,
    () => new Promise((resolve) => resumers.push(resolve)),
  );
  for (const step of schedule.split(' ')) {
    const number = Number(step.slice(1));
    try {
      if (step === 's') guest.scribble();
      else if (step[0] === 'e') {
        resumers[number - 1]();
        outcomes.push(await calls[number]);
      } else {
        const call = guest[step[0] === 'k' ? 'keep' : 'deepen'](number);
        calls[number] = call.then((sum) => (sum === 16 * number ? 'right' : sum), String);
        if (resumers.length !== number) throw new Error(`no suspension: ${await calls[number]}`);
      }
    } catch (error) {
      return [...outcomes, `${step}: ${error}`];
    }
  }
  return outcomes;
}

const results = {};
if (loader === 'main-loop') {
  const value = await new Promise((report) => {
    startEmscripten(instantiate, { report, wait: () => (results.suspension = ['right']) });
  });
  results.sequential = [value === 42 ? 'right' : value];
} else {
  for (const [name, schedule] of Object.entries(schedules))
    results[name] = await runSchedule(schedule);
}
console.log(JSON.stringify(results));
