// Resolves the styles, gradients and relative paths of a drawing.
import { serve } from '../harness/serve.mjs';
import { filterWorkloads } from '../harness/wasi.mjs';
import { commands } from '../inputs/commands.mjs';

await serve(filterWorkloads(commands.usvg()));
