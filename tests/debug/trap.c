// Traps three calls deep, in an inlined function, after `waits` calls of `wait`.
// The test finds the lines that it expects by their comments.

__attribute__((import_module("env"), import_name("wait"))) int wait(int);

static volatile int zero;

static inline __attribute__((always_inline)) int divide(int dividend, int divisor) {
  return dividend / divisor; // in divide
}

__attribute__((noinline)) static int accumulate(int waits) {
  int total = 1;
  for (int i = 0; i < waits; i++) {
    total += wait(i);
  }
  int quotient = divide(total, zero); // in accumulate
  return quotient + wait(quotient);
}

// The linker removes this, but leaves its debug info behind.
int unused(int value) {
  return wait(value) * 3;
}

__attribute__((export_name("run"))) int run(int waits) {
  int first = waits ? wait(waits) : 0;
  int second = accumulate(waits); // in run
  return first ^ second;
}

// What the startup code of a C library would define.
void _initialize(void) {}
