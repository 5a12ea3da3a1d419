// Saves one deep stack, and then continues it any number of times.
#include "../../bench/coroutines/c/coroutine.h"

static coroutine task;
static coroutine_mark mark;
static int entries;

NOINLINE static int64_t descend(int depth, int64_t seed) {
  entries++;
  if (depth == 0) return coroutine_yield(0);
  return (descend(depth - 1, seed + depth) * seed + depth) % 1000003;
}

static int64_t body(int64_t depth) {
  return descend(depth, 2);
}

EXPORT(save) void save(int depth) {
  coroutine_init(&task, body);
  coroutine_resume(&task, depth);
  mark = coroutine_here(&task);
}

EXPORT(replay) int64_t replay(int64_t value) {
  coroutine_replay(&task, mark);
  coroutine_resume(&task, value);
  return task.value;
}

EXPORT(entries) int count_entries(void) {
  return entries;
}
