// Two threads sleep in the same function, each with its own state and buffer.
#include <emscripten.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

static void *sum_slowly(void *limit) {
  intptr_t sum = 0;
  for (intptr_t term = 1; term <= (intptr_t)limit; term++) {
    emscripten_sleep(1);
    sum += term;
  }
  return (void *)sum;
}

static _Atomic intptr_t thread_sum;

static void *run_thread(void *limit) {
  thread_sum = (intptr_t)sum_slowly(limit);
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run_thread, (void *)10);
  intptr_t main_sum = (intptr_t)sum_slowly((void *)4);
  while (thread_sum == 0) {}
  printf("main %d, thread %d\n", (int)main_sum, (int)thread_sum);
  emscripten_force_exit(0);
}
