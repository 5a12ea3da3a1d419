// Solves a bit-vector problem.
import { serve } from '../harness/serve.mjs';
import { filterWorkloads } from '../harness/wasi.mjs';
import { commands } from '../inputs/commands.mjs';

await serve(filterWorkloads(commands.boolector()));
