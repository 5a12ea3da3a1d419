// Asymmetric coroutines on Asyncify's intrinsics. They need no host, and they nest.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BUFFER_BYTES = 1024, C_STACK_BYTES = 512 };

typedef int64_t (*coroutine_body)(int64_t argument);

typedef struct {
  // The two words that the intrinsics take.
  char *position, *end;
  char *stack_pointer;
  coroutine_body body;
  // What was last passed in or out.
  int64_t value;
  bool suspended;
  _Alignas(16) char buffer[BUFFER_BYTES];
  _Alignas(16) char c_stack[C_STACK_BYTES];
} coroutine;

// Where a coroutine was suspended.
typedef struct {
  char *position, *stack_pointer;
} coroutine_mark;

void coroutine_init(coroutine *self, coroutine_body body);

// Runs it until it yields (true) or returns (false), which leaves its result in `value`.
// The first resumption passes the body's argument, and later ones the result of the yield.
bool coroutine_resume(coroutine *self, int64_t value);

int64_t coroutine_yield(int64_t value);

coroutine_mark coroutine_here(const coroutine *self);

// Makes it suspended at `mark` again, without copying. It must not have yielded since.
void coroutine_replay(coroutine *self, coroutine_mark mark);

#define EXPORT(name) __attribute__((export_name(#name)))
#define NOINLINE __attribute__((noinline))
