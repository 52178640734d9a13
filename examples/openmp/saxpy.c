/* Computes y = a * x + y on the device, then sums y there. */
#include <omp.h>
#include <stdio.h>

enum { N = 10000 };

int main(void) {
  static double x[N], y[N];
  for (int i = 0; i < N; i++) {
    x[i] = i;
    y[i] = 1;
  }

  double a = 2, sum = 0;
  int on_host = 1;
#pragma omp target data map(to : x, y)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      y[i] += a * x[i];

#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
      sum += y[i];

#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
  }

  /* The first N odd numbers add up to N squared. */
  int right = sum == (double)N * N;
  printf("sum = %.0f, computed on the %s: %s\n", sum, on_host ? "host" : "device",
         right ? "right" : "WRONG");
  return !right || on_host;
}
