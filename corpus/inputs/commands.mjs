// The WASI commands that need nothing but arguments and standard input, so any host can run them.
import { circuitProof } from './circuit-proof.mjs';
import { drawing } from './drawing.mjs';

/** @type {Record<'boolector' | 'usvg', () => { args: string[], stdin: string }>} */
export const commands = {
  boolector: () => ({ args: ['boolector', '--smt2', '--exit-codes=0'], stdin: circuitProof() }),
  usvg: () => ({ args: ['usvg', '--resources-dir', '.', '-', '-c'], stdin: drawing(6000) }),
};
