// Every guest in this directory has these three exports, which keep their data on the C stack.
#ifndef WITHOUT_GLUE
#include <emscripten.h>
EM_ASYNC_JS(void, wait_for_host, (void), { await Module.wait(); });
#else
__attribute__((import_module("env"), import_name("wait"))) void wait_for_host(void);
#endif

#define EXPORT(name) __attribute__((used, noinline, export_name(#name))) int name

// Overwrites 1 KiB beneath the stack pointer.
EXPORT(scribble)(void) {
  volatile int words[256];
  for (int i = 0; i < 256; i++) words[i] = -1;
  return words[0];
}

// Returns 16 * value.
EXPORT(keep)(int value) {
  volatile int words[16];
  for (int i = 0; i < 16; i++) words[i] = value;
  wait_for_host();
  int sum = 0;
  for (int i = 0; i < 16; i++) sum += words[i];
  return sum;
}

// The same, but after it resumes it uses more stack than it had when it suspended.
EXPORT(deepen)(int value) {
  int sum = keep(value);
  return sum + scribble() + 1;
}

// -sEVAL_CTORS leaves this frame in a data segment.
int squares[16];
__attribute__((constructor)) static void fill_squares(void) {
  volatile int words[16];
  for (int i = 0; i < 16; i++) words[i] = i * i + 1;
  for (int i = 0; i < 16; i++) squares[i] = words[i];
}
