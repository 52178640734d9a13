// CSR sparse matrix times vector, with a team's lambda that holds its threads' lambda.
#include "portable.h"

int main(int argc, char **argv) {
  bench timing = bench_begin("spmv", 24, argc, argv);
  int n = timing.size, entries = 0, row = 0, ok = 1;
  Mirrored<int> start(n + 1, [&](int i) { return entries += i ? 8 + ((i - 1) * 2654435761u >> 26) : 0; });
  Mirrored<int> col(entries, [&](int k) {
    row += k == start.host[row + 1];
    return (row + k - start.host[row]) % n;
  });
  Mirrored<double> val(entries, [](int k) { return k % 5 + 1; });
  Mirrored<double> x(n, [](int i) { return i % 7; }), y(n, [](int) { return -1; });
  auto body = [start = start.device, col = col.device, val = val.device, x = x.device, y = y.device](int i) {
    y[i] = team_sum<double>(start[i], start[i + 1], [&](int k, double &sum) { sum += val[k] * x[col[k]]; });
  };
  measure(timing, [&] { for_each_team(n, body); });
  y.fetch();
  for (int i = 0; i < n; i++) {
    double want = 0;
    for (int k = start.host[i]; k < start.host[i + 1]; k++)
      want += val.host[k] * x.host[col.host[k]];
    ok &= y.host[i] == want;
  }
  return bench_end(&timing, ok);
}
