// Runs an export of the Rust crate, and answers its calls. The other end is crate/src/bridge.rs.
import { decodeUtf8, encodeUtf8 } from './utf8.js';

/** A function that the crate can call. Its arguments are views that last only for the call. */
export type Service = (...parts: Uint8Array[]) => Uint8Array | string | boolean | undefined | void;

/** Calls an export in a new instance, so that its memory is freed and a trap corrupts no later call. */
export function callExport(
  module: WebAssembly.Module,
  name: 'transform' | 'check_options' | 'command',
  services: Record<string, Service>,
): number {
  const viewMemory = (address: number, length?: number): Uint8Array =>
    new Uint8Array((exports.memory as WebAssembly.Memory).buffer, address >>> 0, length);
  const allServices: Record<string, Service> = {
    ...services,
    panic(message) {
      throw new Error(
        `wasm-suspend has an internal error; please report it: ${decodeUtf8(message)}`,
      );
    },
  };
  const parts: Uint8Array[] = [];
  let reply: Uint8Array;

  const bridge = {
    push: (address: number, length: number) => void parts.push(viewMemory(address, length >>> 0)),
    call(): number {
      const [service, ...rest] = parts.splice(0);
      const result = allServices[decodeUtf8(service)](...rest);
      if (result === undefined || result === false) return -1;
      reply = typeof result === 'object' ? result : encodeUtf8(String(result));
      return reply.length;
    },
    receive: (address: number) => viewMemory(address, reply.length).set(reply),
  };
  const { exports } = new WebAssembly.Instance(module, { bridge });
  try {
    return (exports[name] as () => number)();
  } catch (cause) {
    // A panic has thrown by now, so only a failed allocation traps.
    if (!(cause instanceof WebAssembly.RuntimeError)) throw cause;
    throw new Error('the transformer ran out of memory; try the native binary', { cause });
  }
}
