// Suspends beneath a side module's frames, and inside handlers in both modules.
#include <dlfcn.h>
#include <emscripten.h>
#include <stdio.h>

EM_ASYNC_JS(int, fetch_double, (int value), { return await Module.double(value); });

extern "C" EMSCRIPTEN_KEEPALIVE int wait_for(int value) { return fetch_double(value); }

static int rethrow_after_waiting(int value) {
  try {
    throw value;
  } catch (...) {
    printf("in catch: %d\n", wait_for(value));
    throw;
  }
}

int main() {
  void* side = dlopen("side.wasm", RTLD_NOW);
  if (!side) return puts(dlerror());
  auto sum = (int (*)(int))dlsym(side, "sum_of_doubles");
  printf("side: %d\n", sum(4));
  try {
    rethrow_after_waiting(21);
  } catch (int value) {
    printf("caught: %d\n", value);
  }
  try {
    ((void (*)(int))dlsym(side, "throw_double"))(50);
  } catch (int value) {
    printf("from side: %d\n", value + wait_for(1));
  }
}
