// The values of the `barrier` global. Most are ids, by which an error names the frame in the way.

export const NO_BARRIER = 0;
export const IDLE = 1;
export const SUSPENDING = 2;
export const HOST = 3;
export const UNINSTRUMENTED = 4;

/** What `classify_callee` returns for a function of the calling instance. */
export const OWN_FUNCTION = -1;

// The first values are reported where the coroutine belongs to the other API.
const descriptions: string[] = [
  ...Array(UNINSTRUMENTED).fill('JavaScript, or without a wrapped export'),
  'an uninstrumented call; transform with --open-tables',
];
const ids = new Map<string, number>();

/** The barriers under which the host's function is called with no foreign wasm in between. */
export const directBarriers = new Set([NO_BARRIER, SUSPENDING]);

export const getBarrierId = (description: string, isDirect = false): number => {
  const key = +isDirect + description;
  if (!ids.has(key)) ids.set(key, descriptions.push(description) - 1);
  if (isDirect) directBarriers.add(ids.get(key)!);
  return ids.get(key)!;
};

export const describeBarrier = (id: number): string => `cannot suspend through ${descriptions[id]}`;

export const TRANSFORM_REMEDY =
  "run `wasm-suspend IN -o OUT`, or import 'wasm-suspend/auto' before any module is compiled";

/** A wasm function's name is its index. */
export const getUntransformedBarrier = (fn: { name: string }, isDirect = false): number =>
  getBarrierId(`function ${fn.name} of an untransformed module; ${TRANSFORM_REMEDY}`, isDirect);

export const OTHER_VERSION = getBarrierId(
  'instances of both interface version 1 and 2; transform the older module again',
);
