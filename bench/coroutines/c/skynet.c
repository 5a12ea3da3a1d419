// Each coroutine starts ten more, `size` levels deep. A leaf yields its number, and every other
// coroutine the sum of what its children yield: nested coroutines that live briefly.
#include "coroutine.h"

enum { FAN_OUT = 10, MAX_LEVELS = 8 };

static int64_t node(int64_t task);

NOINLINE static int64_t run_child(int level, int64_t number) {
  static coroutine nodes[MAX_LEVELS];
  coroutine *child = &nodes[level];
  coroutine_init(child, node);
  coroutine_resume(child, number * MAX_LEVELS + level);
  int64_t answer = child->value;
  coroutine_resume(child, 0);
  return answer;
}

static int64_t node(int64_t task) {
  int level = task % MAX_LEVELS;
  int64_t number = task / MAX_LEVELS, sum = 0;
  for (int i = 0; level > 0 && i < FAN_OUT; i++) sum += run_child(level - 1, number * FAN_OUT + i);
  coroutine_yield(level > 0 ? sum : number);
  return 0;
}

EXPORT(run) int64_t run(int size) {
  if (size >= MAX_LEVELS) __builtin_trap();
  return run_child(size, 0);
}
