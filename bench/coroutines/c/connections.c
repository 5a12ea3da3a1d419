// Serves `size` connections, 10,000 at a time. Each waits twice to read and once to write, a few
// calls down and with a header on its C stack: many stacks, none of them in the cache.
#include "coroutine.h"

enum { OPEN = 10000, HEADER_WORDS = 2 };

NOINLINE static int receive(int socket) {
  return socket + (int)coroutine_yield(0);
}

NOINLINE static void read_header(int socket, int *header) {
  for (int word = 0; word < HEADER_WORDS; word++) header[word] = receive(socket + word);
}

NOINLINE static int64_t respond(const int *header) {
  coroutine_yield(0);
  return (int64_t)header[0] + header[1];
}

static int64_t serve(int64_t socket) {
  int header[HEADER_WORDS];
  read_header(socket, header);
  return respond(header) + socket;
}

EXPORT(run) int64_t run(int size) {
  static coroutine connections[OPEN];
  int64_t sum = 0;
  for (int accepted = 0, closed = 0; closed < size;) {
    for (coroutine *slot = connections; slot < connections + OPEN; slot++) {
      if (slot->suspended) {
        if (coroutine_resume(slot, 1)) continue;
        sum += slot->value;
        closed++;
      }
      if (accepted < size) {
        coroutine_init(slot, serve);
        coroutine_resume(slot, accepted++);
      }
    }
  }
  return sum;
}
