#include <emscripten.h>

int sum_slowly(int count, int (*term)(int)) {
  int sum = 0;
  for (int i = 1; i <= count; i++) {
    emscripten_sleep(0);
    sum += term(i);
  }
  return sum;
}
