// Each loader instantiates a guest as its toolchain's glue does, with `wait` as the suspending import.
// It returns `keep` and `deepen`, which give a promise of 16 times their argument, and `scribble`.
import { brotliDecompressSync } from 'node:zlib';

const { Suspending, promising } = WebAssembly;

async function loadPlain(instantiate, wait) {
  const abort = () => {
    throw new Error('the guest aborted');
  };
  const env = { wait: new Suspending(wait), abort, emscripten_resize_heap: abort };
  const { exports } = await instantiate({ env });
  const { keep, deepen, scribble } = exports;
  return { keep: promising(keep), deepen: promising(deepen), scribble };
}

export async function startEmscripten(instantiate, members) {
  const { default: createModule } = await import(`${process.cwd()}/guest.mjs`);
  const instantiateWasm = (imports, receive) => void instantiate(imports).then(receive);
  return createModule({ ...members, instantiateWasm });
}

async function loadEmscripten(instantiate, wait) {
  const module = await startEmscripten(instantiate, { wait });
  return { keep: module._keep, deepen: module._deepen, scribble: module._scribble };
}

/** brotli-wasm's `compress`, which suspends as it reads its options. Its glue has a stack frame too. */
async function loadBindgen(instantiate, wait) {
  const readWords = (address, count) => new Int32Array(wasm.memory.buffer, address, count);
  const functions = {
    __wbindgen_is_undefined: () => 0,
    __wbindgen_is_object: () => 1,
    __wbindgen_json_serialize: new Suspending(async (result) => {
      await wait();
      readWords(result, 2).set(passText('{"quality":1}'));
    }),
  };
  const getFunction = (_, name) => functions[name] ?? (() => {});
  const { exports: wasm } = await instantiate({ wbg: new Proxy({}, { get: getFunction }) });
  function passText(text) {
    const address = wasm.__wbindgen_malloc(text.length);
    Buffer.from(wasm.memory.buffer).write(text, address);
    return [address, text.length];
  }
  async function keep(value) {
    const result = wasm.__wbindgen_add_to_stack_pointer(-16);
    try {
      await promising(wasm.compress)(result, ...passText(`${16 * value}`), 0);
      const [address, length] = readWords(result, 2);
      return Number(brotliDecompressSync(new Uint8Array(wasm.memory.buffer, address, length)));
    } finally {
      wasm.__wbindgen_add_to_stack_pointer(16);
    }
  }
  function scribble() {
    wasm.decompress(wasm.__wbindgen_add_to_stack_pointer(-16), ...passText(';'));
    wasm.__wbindgen_add_to_stack_pointer(16);
  }
  return { keep, deepen: keep, scribble };
}

export const loaders = { plain: loadPlain, emscripten: loadEmscripten, bindgen: loadBindgen };
