// Suspends on the main thread and on two others, with data on each thread's C stack.
#include <emscripten.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum { THREAD_COUNT = 2, TERM_COUNT = 3 };

EM_ASYNC_JS(int, double_later, (int value), {
  await new Promise((resolve) => setTimeout(resolve, 1));
  return value * 2;
});

static atomic_int suspension_count, finished_count, total;

static void *add_terms(void *first) {
  volatile int terms[TERM_COUNT];
  for (int index = 0; index < TERM_COUNT; index++, suspension_count++) {
    terms[index] = double_later((intptr_t)first + index);
  }
  for (int index = 0; index < TERM_COUNT; index++) total += terms[index];
  finished_count++;
  return NULL;
}

int main(void) {
  pthread_t threads[THREAD_COUNT];
  for (intptr_t index = 0; index < THREAD_COUNT; index++) {
    pthread_create(&threads[index], NULL, add_terms, (void *)(100 * (index + 1)));
  }
  add_terms((void *)1);
  while (finished_count <= THREAD_COUNT) emscripten_sleep(1);
  EM_ASM({ Module["onResult"]($0, $1); }, total, suspension_count);
}
