// Inputs are generated from a fixed seed, so that every engine and every build sees the same.

/** @typedef {(bound: number) => number} Random Gives a whole number below `bound`. */

/**
 * Marsaglia's xorshift32.
 * @returns {Random}
 */
export function seeded() {
  let state = 2463534242;
  return (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
}

/**
 * @template Item
 * @param {number} length
 * @param {(index: number) => Item} make
 * @returns {Item[]}
 */
export function times(length, make) {
  return Array.from({ length }, (_, index) => make(index));
}
