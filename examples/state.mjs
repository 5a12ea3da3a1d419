// Runs state.wat, once it is transformed, as the Suspender proposal does:
//
//   wasm-suspend examples/state.wat --import js.compute_delta -o state.wasm
//   node examples/state.mjs state.wasm
/* global Suspender */
import 'wasm-suspend/polyfill';
import { readFile } from 'node:fs/promises';

const suspender = new Suspender();
const imports = {
  js: {
    init_state: () => 2.71,
    compute_delta: suspender.suspendOnReturnedPromise(() =>
      fetch('data:,19827.987')
        .then((response) => response.text())
        .then(parseFloat),
    ),
  },
};

const { instance } = await WebAssembly.instantiate(await readFile(process.argv[2]), imports);
const updateState = suspender.returnPromiseOnSuspend(instance.exports.update_state);
console.log(await updateState());
