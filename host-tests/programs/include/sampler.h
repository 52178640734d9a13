// A short program with a kernel in each mode, for trying compiler flags. It has no nested region,
// changes no ICV, and gives each loop at least as many threads as iterations.
#include "check.h"

int main(void) {
  enum { N = 200 };
  int squares[N] = {0};
  long sum = 0, halves[2] = {0};
#pragma omp target teams distribute parallel for map(tofrom : squares)
  for (int i = 0; i < N; i++) squares[i] += i * i;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : squares)
  for (int i = 0; i < N; i++) sum += squares[i];
#pragma omp target teams distribute num_teams(2) map(to : squares) map(tofrom : halves)
  for (int half = 0; half < 2; half++) {
    opaque(0);
#pragma omp parallel for schedule(dynamic) firstprivate(half) reduction(+ : halves[half : 1])
    for (int i = half; i < 100; i += 2) halves[half] += squares[i] * omp_get_level();
  }
  EXPECT(sum, 199 * 200 * 399 / 6);
  EXPECT(halves[0] + halves[1], 99 * 100 * 199 / 6);
  check_stage("the sampler");
  puts("ok");
}
