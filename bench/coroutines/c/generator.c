// Sums the numbers below `size`, which one coroutine yields: the bare cost of a switch.
#include "coroutine.h"

static int64_t count_up(int64_t size) {
  for (int64_t number = 0; number < size; number++) coroutine_yield(number);
  return 0;
}

EXPORT(run) int64_t run(int size) {
  static coroutine numbers;
  coroutine_init(&numbers, count_up);
  int64_t sum = 0;
  while (coroutine_resume(&numbers, size)) sum += numbers.value;
  return sum;
}
