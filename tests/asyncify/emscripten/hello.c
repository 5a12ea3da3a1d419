// Imports nothing that Emscripten's default list names.
#include <stdio.h>

int main(void) { puts("hello"); }
