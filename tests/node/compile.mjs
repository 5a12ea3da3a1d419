// Fails if the engine refuses a module, and else prints how many exports it has.
import { readFileSync } from 'node:fs';

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
console.log(WebAssembly.Module.exports(module).length);
