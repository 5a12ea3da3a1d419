// Sums the leaves of a binary tree of height `size`, which a recursive walk yields: deep stacks.
#include "coroutine.h"

enum { MAX_LEVELS = 25 };

typedef struct node {
  const struct node *left, *right;
} node;

// Both children of a node are the same node, so that memory traffic does not hide the switches.
static node levels[MAX_LEVELS];

NOINLINE static void walk(const node *tree, int path) {
  if (!tree->left) {
    coroutine_yield(path);
    return;
  }
  walk(tree->left, 2 * path);
  walk(tree->right, 2 * path + 1);
}

static int64_t walk_from(int64_t height) {
  walk(&levels[height], 0);
  return 0;
}

EXPORT(run) int64_t run(int size) {
  static coroutine leaves;
  if (size >= MAX_LEVELS) __builtin_trap();
  for (int level = 1; level <= size; level++) {
    levels[level] = (node){&levels[level - 1], &levels[level - 1]};
  }
  coroutine_init(&leaves, walk_from);
  int64_t sum = 0;
  while (coroutine_resume(&leaves, size)) sum += leaves.value;
  return sum;
}
