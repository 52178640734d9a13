// Dot product through a lambda that takes the partial sum by reference.
#include "portable.h"

int main(int argc, char **argv) {
  bench timing = bench_begin("dot", 2048, argc, argv);
  int n = timing.size;
  Mirrored<double> a(n, [](int i) { return i % 17; }), b(n, [](int i) { return i % 5; });
  auto body = [a = a.device, b = b.device](int i, double &sum) { sum += a[i] * b[i]; };
  double sum = 0, want = 0;
  measure(timing, [&] { sum = parallel_sum<double>(n, body); });
  for (int i = 0; i < n; i++)
    want += a.host[i] * b.host[i];
  return bench_end(&timing, sum == want);
}
