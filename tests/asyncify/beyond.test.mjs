import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { getSkipReason, runScript } from '../support/tools.mjs';

test('what Binaryen cannot do works on Node 26', { skip: getSkipReason('node26') }, async () => {
  await runScript('node26', fileURLToPath(new URL('beyond.node26.mjs', import.meta.url)));
});
