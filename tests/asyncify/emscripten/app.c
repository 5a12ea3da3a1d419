// Waits in each way that Emscripten offers to C.
#include <emscripten.h>
#include <emscripten/fiber.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

EM_ASYNC_JS(double, halve_later, (double value), {
  await new Promise((resolve) => setTimeout(resolve));
  return value / 2;
});

__attribute__((noinline)) static long long sleep_deeply(int depth, long long seed) {
  if (depth == 0) {
    emscripten_sleep(0);
    return seed;
  }
  return (sleep_deeply(depth - 1, seed * 3 + depth) ^ seed) % 1000000007;
}

static int compare_slowly(const void *left, const void *right) {
  static int calls;
  if (calls++ < 3) emscripten_sleep(0);
  return *(const int *)left - *(const int *)right;
}

static void sleeps(void) {
  printf("sleep %lld\n", sleep_deeply(20, 1));
  int numbers[] = {4, 1, 5, 3, 2};
  qsort(numbers, 5, sizeof(int), compare_slowly);
  printf("qsort %d %d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
}

static void awaits(void) {
  double sum = 0;
  for (int i = 1; i <= 3; i++) sum += halve_later(i);
  printf("await %g\n", sum);
}

static jmp_buf target;

__attribute__((noinline)) static void jump_later(int value) {
  emscripten_sleep(0);
  longjmp(target, value);
}

static void jumps(void) {
  int value = setjmp(target);
  printf("setjmp %d\n", value);
  if (value < 2) jump_later(value + 1);
}

enum { STACK = 4096 };
static emscripten_fiber_t home, fibers[2];
static _Alignas(16) char buffers[3][STACK], stacks[2][STACK];
static int yielded;

static void count_in_steps(void *self) {
  int step = self == &fibers[0] ? 2 : 5;
  for (int value = step;; value += step) {
    if (value == 10) emscripten_sleep(0);
    yielded = value;
    emscripten_fiber_swap(self, &home);
  }
}

static void swaps(void) {
  emscripten_fiber_init_from_current_context(&home, buffers[2], STACK);
  for (int i = 0; i < 2; i++) {
    emscripten_fiber_t *fiber = &fibers[i];
    emscripten_fiber_init(fiber, count_in_steps, fiber, stacks[i], STACK, buffers[i], STACK);
  }
  printf("fibers");
  for (int i = 0; i < 6; i++) {
    emscripten_fiber_swap(&home, &fibers[i % 2]);
    printf(" %d", yielded);
  }
  printf("\n");
}

int main(void) {
  sleeps();
  awaits();
  jumps();
  swaps();
}
