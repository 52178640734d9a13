// Stream triad through a lambda.
#include "portable.h"

int main(int argc, char **argv) {
  bench timing = bench_begin("triad", 2048, argc, argv);
  int n = timing.size, ok = 1;
  Mirrored<double> a(n, [](int) { return -1; });
  Mirrored<double> b(n, [](int i) { return i % 17; }), c(n, [](int i) { return i % 5; });
  auto body = [a = a.device, b = b.device, c = c.device](int i) { a[i] = b[i] + 3.0 * c[i]; };
  measure(timing, [&] { parallel_for(n, body); });
  a.fetch();
  for (int i = 0; i < n; i++)
    ok &= a.host[i] == b.host[i] + 3.0 * c.host[i];
  return bench_end(&timing, ok);
}
