// Unwinds in one module, and rewinds in a second one that is loaded meanwhile.
#include <emscripten.h>
#include <stdio.h>

__attribute__((noinline)) static int load_and_sum(int depth) {
  if (depth > 0) return (load_and_sum(depth - 1) * 3 + depth) % 1009;
  emscripten_lazy_load_code();
  return 1;
}

int main(int argc, char **argv) {
  puts("before");
  printf("after %d\n", load_and_sum(argc + 4));
}
