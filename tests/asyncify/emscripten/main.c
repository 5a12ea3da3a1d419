// Sleeps beneath frames of this module, then of side.c, then of this module again.
#include <dlfcn.h>
#include <emscripten.h>
#include <stdio.h>

static int square_slowly(int value) {
  emscripten_sleep(0);
  return value * value;
}

int main(void) {
  void *side = dlopen("side.wasm", RTLD_NOW);
  int (*sum_slowly)(int, int (*)(int)) = dlsym(side, "sum_slowly");
  printf("sum %d\n", sum_slowly(4, square_slowly));
}
