#include "coroutine.h"

#define INTRINSIC(name) __attribute__((import_module("asyncify"), import_name(#name)))
INTRINSIC(start_unwind) void start_unwind(coroutine *);
INTRINSIC(stop_unwind) void stop_unwind(void);
INTRINSIC(start_rewind) void start_rewind(coroutine *);
INTRINSIC(stop_rewind) void stop_rewind(void);

static coroutine *running;
static int yield_count;

__asm__(".globaltype __stack_pointer, i32");

// The ABI leaves the C stack to its users.
static char *swap_c_stack(char *next) {
  char *previous;
  __asm__ volatile("global.get __stack_pointer\n"
                   "local.get %1\n"
                   "global.set __stack_pointer\n"
                   "local.set %0"
                   : "=r"(previous)
                   : "r"(next)
                   : "memory");
  return previous;
}

void coroutine_init(coroutine *self, coroutine_body body) {
  self->position = self->buffer;
  self->end = self->buffer + BUFFER_BYTES;
  self->stack_pointer = self->c_stack + C_STACK_BYTES;
  self->body = body;
  self->suspended = false;
}

// Unwinding ends here, so inlining would end it in the caller too.
NOINLINE bool coroutine_resume(coroutine *self, int64_t value) {
  coroutine *resumer = running;
  running = self;
  self->value = value;
  char *resumer_stack = swap_c_stack(self->stack_pointer);
  if (self->suspended) start_rewind(self);
  int64_t result = self->body(value);
  if (self->suspended) {
    stop_unwind();
  } else {
    self->value = result;
  }
  self->stack_pointer = swap_c_stack(resumer_stack);
  running = resumer;
  return self->suspended;
}

#ifndef DEEP_YIELD
#define switch_to_resumer coroutine_yield
#endif

// Entered twice for each yield: to unwind, and again at the end of the rewinding.
NOINLINE int64_t switch_to_resumer(int64_t value) {
  coroutine *self = running;
  if (self->suspended) {
    stop_rewind();
    self->suspended = false;
    return self->value;
  }
  yield_count++;
  self->value = value;
  self->suspended = true;
  start_unwind(self);
  return 0;
}

#ifdef DEEP_YIELD
// Twelve more frames between a workload and the intrinsics, each with a live local.
volatile int exited_depth;
#define DEFINE_LAYER(name, callee, depth) \
  NOINLINE int64_t name(int64_t value) {  \
    int outer_depth = exited_depth;       \
    int64_t result = callee(value);       \
    exited_depth = outer_depth ^ depth;   \
    return result;                        \
  }
DEFINE_LAYER(layer_1, switch_to_resumer, 1)
DEFINE_LAYER(layer_2, layer_1, 2)
DEFINE_LAYER(layer_3, layer_2, 3)
DEFINE_LAYER(layer_4, layer_3, 4)
DEFINE_LAYER(layer_5, layer_4, 5)
DEFINE_LAYER(layer_6, layer_5, 6)
DEFINE_LAYER(layer_7, layer_6, 7)
DEFINE_LAYER(layer_8, layer_7, 8)
DEFINE_LAYER(layer_9, layer_8, 9)
DEFINE_LAYER(layer_10, layer_9, 10)
DEFINE_LAYER(layer_11, layer_10, 11)
DEFINE_LAYER(coroutine_yield, layer_11, 12)
#endif

coroutine_mark coroutine_here(const coroutine *self) {
  return (coroutine_mark){self->position, self->stack_pointer};
}

void coroutine_replay(coroutine *self, coroutine_mark mark) {
  self->position = mark.position;
  self->stack_pointer = mark.stack_pointer;
  self->suspended = true;
}

// How many yields there were since the last call.
EXPORT(take_yields) int take_yields(void) {
  int count = yield_count;
  yield_count = 0;
  return count;
}
