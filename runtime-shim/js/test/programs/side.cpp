extern "C" int wait_for(int value);

extern "C" int sum_of_doubles(int count) {
  int sum = 0;
  for (int i = 1; i <= count; i++) sum += wait_for(i);
  return sum;
}

extern "C" void throw_double(int value) {
  try {
    throw value;
  } catch (int caught) {
    throw wait_for(caught);
  }
}
