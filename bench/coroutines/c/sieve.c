// Sums the first `size` primes with a coroutine for each, which filters out its multiples.
#include "coroutine.h"

enum { MAX_PRIMES = 4000 };

static int64_t filter(int64_t prime) {
  int candidate = coroutine_yield(true);
  while (candidate != 0) candidate = coroutine_yield(candidate % (int)prime != 0);
  return 0;
}

EXPORT(run) int64_t run(int size) {
  static coroutine filters[MAX_PRIMES];
  if (size > MAX_PRIMES) __builtin_trap();
  int64_t sum = 0;
  for (int found = 0, candidate = 2; found < size; candidate++) {
    int passed = 0;
    for (; passed < found; passed++) {
      coroutine_resume(&filters[passed], candidate);
      if (!filters[passed].value) break;
    }
    if (passed < found) continue;
    coroutine_init(&filters[found], filter);
    coroutine_resume(&filters[found++], candidate);
    sum += candidate;
  }
  return sum;
}
