// The example HTTP server survives cancelled requests and failing guests.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, runProgram } from '../../tests/support/tools.mjs';
import { Server } from './server.mjs';

const executable = process.env.BENCH_WASMTIME_SERVER ?? join(root, 'target/debug/examples/server');
if (!process.env.BENCH_WASMTIME_SERVER) {
  const args = ['build', '--locked', '--workspace', '--example', 'server'];
  await runProgram('cargo', args, { cwd: root, timeout: 900_000 });
}

for (const mode of ['own-store', 'shared-store']) {
  test(`cancelled requests and failing guests leak nothing and disturb no other: ${mode}`, async () => {
    using server = await Server.start(executable, mode);
    const survivor = server.request('/wait/3');
    const memoryBytes = [];
    for (let round = 0; round < 12; round++) {
      const controllers = Array.from({ length: 50 }, () => new AbortController());
      const cancelled = Promise.allSettled(
        controllers.map(({ signal }) => server.request('/wait/200', signal)),
      );
      await server.waitForCount(51);
      for (const controller of controllers) controller.abort();
      await cancelled;
      assert.match(await server.request('/wait/100000000'), /^500 .*call stack exhausted/);
      await server.waitForCount(1);
      memoryBytes.push(server.getMemoryBytes());
    }
    // One leaked instance holds at least two pages, so these 500 would hold 4 MB.
    assert.ok(Number(memoryBytes.at(-1)) - Number(memoryBytes[1]) < 2e6, String(memoryBytes));

    const failing = server.request('/wait/1001');
    await server.waitForCount(2);
    await server.request('/publish/10');
    assert.match(await failing, /^500 .*unreachable/);
    assert.equal(await survivor, '200 16');
    await server.waitForCount(0);
  });
}
