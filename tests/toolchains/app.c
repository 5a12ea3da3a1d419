__attribute__((import_module("env"), import_name("fill")))
void fill(unsigned *words, unsigned count, unsigned seed);

// Reads into an array on the stack.
__attribute__((export_name("sum")))
unsigned sum(unsigned seed) {
  unsigned total = 0;
  for (int round = 0; round < 3; round++) {
    unsigned words[16];
    fill(words, 16, seed);
    for (int i = 0; i < 16; i++) total += words[i];
  }
  return total;
}
