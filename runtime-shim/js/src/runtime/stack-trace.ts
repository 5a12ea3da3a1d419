// A resumed frame has no callers on the native stack. This puts the saved ones in a trap's trace.
import { defineValue } from '../engine/intrinsics.js';
import type { Coroutine } from './types.js';

const MAX_FRAME_COUNT = 100;
const DISPATCHER = /wasm-suspend\.(resume|dispatch_group)\b[\w.]*/;

export const addSavedCallers = (error: Error, coroutine: Coroutine): void => {
  const lines = String(error.stack).split('\n');
  const index = lines.findIndex((line) => DISPATCHER.test(line));
  if (index < 0) return;
  const { entry, allocations, innerInstances = [] } = coroutine;
  const segments = [allocations, ...(allocations.inner ?? [])];
  const instances = [entry!.instance, ...innerInstances];
  // The dispatcher's line shows the engine's format.
  const [template] = lines.splice(index);
  while (segments.length && lines.length < MAX_FRAME_COUNT) {
    const limit = MAX_FRAME_COUNT - lines.length;
    const { handle } = segments.pop()!;
    for (const [index, name] of instances.pop()?.listFrames?.(handle, limit) ?? []) {
      lines.push(
        template.replace(/\[\d+\](:0x\w+)?/, `[${index}]`).replace(DISPATCHER, () => name),
      );
    }
  }
  defineValue(error, 'stack', lines.join('\n'));
};
