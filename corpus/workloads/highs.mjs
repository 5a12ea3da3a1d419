// Solves a production plan: a sparse linear program.
import { serve } from '../harness/serve.mjs';
import createSolver from 'highs';
import { seeded, times } from '../inputs/random.mjs';

const [PRODUCTS, RESOURCES] = [600, 400];
const random = seeded();
/** @type {(products: number[]) => string} */
const weighted = (products) => products.map((i) => `${1 + random(50)} x${i}`).join(' + ');
const resource = () =>
  `${weighted([...new Set(times(16, () => random(PRODUCTS)))])} <= ${500 + random(2000)}`;
const problem = [
  'Maximize',
  weighted(times(PRODUCTS, (i) => i)),
  'Subject To',
  ...times(RESOURCES, (i) => `r${i}: ${resource()}`),
  'Bounds',
  ...times(PRODUCTS, (i) => `0 <= x${i} <= 40`),
  'End',
].join('\n');

await serve({
  async compute(host) {
    const solver = await /** @type {any} */ (createSolver)({ locateFile: () => host.path });
    return () => {
      const { Status, ObjectiveValue, Columns } = solver.solve(problem);
      if (Status !== 'Optimal') throw new Error(`the solver ended with ${Status}`);
      return JSON.stringify([ObjectiveValue, Columns]);
    };
  },
});
