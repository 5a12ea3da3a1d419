// Preloaded into a host, it notes how many bytes each unwinding saved, and at exit writes them as
// JSON to the file that the query of its URL names.
import { writeFileSync } from 'node:fs';

const saved = [];
const { instantiate } = WebAssembly;

// Emscripten's dynamic linker puts each export in a table, which takes only wasm functions.
function asWasm(fn) {
  const type = [0x60, fn.length, ...Array(fn.length).fill(0x7f), 0];
  // (module (func (export "") (import "" "") (param i32 ...)))
  const sections = [1, type.length + 1, 1, ...type, 2, 5, 1, 0, 0, 0, 0, 7, 4, 1, 0, 0, 0];
  const module = new WebAssembly.Module(
    Uint8Array.of(...Buffer.from('\0asm\x01\0\0\0'), ...sections),
  );
  return new WebAssembly.Instance(module, { '': { '': fn } }).exports[''];
}

function watched(exports, imports) {
  const memory = [exports, imports.env ?? imports.a]
    .flatMap((values) => Object.values(values ?? {}))
    .find((value) => value instanceof WebAssembly.Memory);
  let buffer, start;
  const position = () => new Uint32Array(memory.buffer, buffer, 1)[0];
  return {
    ...exports,
    asyncify_start_unwind: asWasm((address) => {
      buffer = address;
      start = position();
      exports.asyncify_start_unwind(address);
    }),
    asyncify_stop_unwind: asWasm(() => {
      saved.push(position() - start);
      exports.asyncify_stop_unwind();
    }),
  };
}

// The first instance is the one whose control functions the host calls.
WebAssembly.instantiate = async (bytes, imports) => {
  WebAssembly.instantiate = instantiate;
  const result = await instantiate(bytes, imports);
  const instance = { exports: watched((result.instance ?? result).exports, imports) };
  return result.instance ? { module: result.module, instance } : instance;
};

const file = new URL(import.meta.url).searchParams.get('file');
process.on('exit', () => writeFileSync(file, JSON.stringify(saved)));
