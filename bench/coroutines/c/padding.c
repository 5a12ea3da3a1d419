// 4,096 functions that yield and never run. Linked first, they use up the transformer's budget for
// inline frame code, so that the workload is compiled as the bulk of a large program is.
#include "coroutine.h"

#define REPEAT_4(item, prefix) item(prefix##0) item(prefix##1) item(prefix##2) item(prefix##3)
#define REPEAT_16(item, prefix) \
  REPEAT_4(item, prefix##0) REPEAT_4(item, prefix##1) REPEAT_4(item, prefix##2) REPEAT_4(item, prefix##3)
#define REPEAT_64(item, prefix) \
  REPEAT_16(item, prefix##0) REPEAT_16(item, prefix##1) REPEAT_16(item, prefix##2) REPEAT_16(item, prefix##3)
#define REPEAT_256(item, prefix) \
  REPEAT_64(item, prefix##0) REPEAT_64(item, prefix##1) REPEAT_64(item, prefix##2) REPEAT_64(item, prefix##3)
#define REPEAT_1024(item, prefix) \
  REPEAT_256(item, prefix##0) REPEAT_256(item, prefix##1) REPEAT_256(item, prefix##2) REPEAT_256(item, prefix##3)
#define REPEAT_4096(item) \
  REPEAT_1024(item, 10) REPEAT_1024(item, 11) REPEAT_1024(item, 12) REPEAT_1024(item, 13)

#define DEFINE_FUNCTION(id) \
  static int padding_##id(void) { return coroutine_yield(id) + 1; }
#define LIST_FUNCTION(id) padding_##id,

REPEAT_4096(DEFINE_FUNCTION)

EXPORT(call_padding) int call_padding(int index) {
  static int (*const functions[])(void) = {REPEAT_4096(LIST_FUNCTION)};
  return functions[index]();
}
