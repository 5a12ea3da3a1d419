// Holds the references in the running coroutine's frames. Element 0 heads a list of the free handles.
import { activation } from './activation.js';

export const saveReference = (reference: unknown): number => {
  const references = (activation.running!.references ??= [0]);
  const handle = (references[0] as number) || references.length;
  references[0] = references[handle] ?? 0;
  references[handle] = reference;
  return handle;
};

export const restoreReference = (handle: number): unknown => {
  const references = activation.running!.references!;
  const reference = references[handle];
  references[handle] = references[0];
  references[0] = handle;
  return reference;
};
