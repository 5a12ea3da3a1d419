// Sleeps before a throw, in a destructor that the throw runs, and in a handler that rethrows.
// It uses nothing of libc++, which Emscripten would take minutes to build with exceptions.
#include <emscripten.h>
#include <stdio.h>

struct Failure {
  int code;
};

struct Guard {
  int id;
  ~Guard() {
    emscripten_sleep(0);
    printf("destroyed %d\n", id);
  }
};

__attribute__((noinline)) static int fail_later(int code, double scale) {
  Guard guard{code};
  emscripten_sleep(0);
  if (code > 0) throw Failure{static_cast<int>(code * scale)};
  return 7;
}

__attribute__((noinline)) static int forward(int code) {
  try {
    return fail_later(code, 2.5);
  } catch (Failure &failure) {
    emscripten_sleep(0);
    failure.code++;
    throw;
  }
}

int main() {
  for (int code = 0; code <= 4; code += 4) {
    try {
      printf("returned %d\n", forward(code));
    } catch (const Failure &failure) {
      emscripten_sleep(0);
      printf("caught %d\n", failure.code);
    }
  }
}
