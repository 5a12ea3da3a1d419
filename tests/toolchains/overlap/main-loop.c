// `main` leaves by a JavaScript exception, so that its frame stays valid for the main loop.
#include <emscripten.h>

EM_ASYNC_JS(void, wait_for_host, (void), { await Module.wait(); });
EM_JS(void, report, (int value), { Module.report(value); });

static void run_frame(void *context) {
  volatile int words[64];
  for (int i = 0; i < 64; i++) words[i] = -1;
  report(*(int *)context);
  emscripten_cancel_main_loop();
}

int main(void) {
  int context = 42;
  wait_for_host();
  emscripten_set_main_loop_arg(run_frame, &context, 1000, 1);
}
