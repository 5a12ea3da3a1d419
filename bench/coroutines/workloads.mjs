// The programs in `c/`, each with a size and the result that it must give.

/** @typedef {{ name: string, size: number, result: number }} Workload */

/** @type {(count: number) => number} */
const sumBelow = (count) => (count * (count - 1)) / 2;

/**
 * @param {number} count
 * @returns {number}
 */
function sumPrimes(count) {
  /** @type {number[]} */
  const primes = [];
  for (let candidate = 2; primes.length < count; candidate++) {
    if (primes.every((prime) => candidate % prime !== 0)) primes.push(candidate);
  }
  return primes.reduce((sum, prime) => sum + prime);
}

/** @type {Workload[]} */
export const workloads = [
  { name: 'generator', size: 2_000_000, result: sumBelow(2_000_000) },
  { name: 'sieve', size: 2000, result: sumPrimes(2000) },
  { name: 'tree', size: 19, result: sumBelow(2 ** 19) },
  { name: 'skynet', size: 6, result: sumBelow(10 ** 6) },
  { name: 'connections', size: 300_000, result: 3 * (sumBelow(300_000) + 300_000) },
];
