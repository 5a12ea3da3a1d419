// `visit` has an indirect call that suspends, and `apply` has one that never does. Both are
// exported and make direct calls, so that Emscripten's optimizer does not inline them.
#include <emscripten.h>
#include <stdio.h>

static int square_slowly(int value) {
  emscripten_sleep(0);
  return value * value;
}

static int negate(int value) { return -value; }

static int (*volatile callbacks[])(int) = {square_slowly, negate};

__attribute__((noinline, used)) void visit(int value) { printf("%d ", callbacks[0](value) + 1); }

__attribute__((noinline, used)) void apply(int value) { printf("%d\n", callbacks[1](value) * 2); }

int main(void) {
  for (int value = 1; value <= 3; value++) {
    visit(value);
    apply(value);
  }
}
