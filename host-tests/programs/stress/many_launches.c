// 10,000 launches leave as much device memory free as the first few did: in the driver, and in
// the runtime's own pool.
// ONLY: O2
// ALONE: the driver counts the free memory of all processes together
// FLAGS: -ldl
#include <dlfcn.h>

#include "escaping.h"

static size_t free_in_driver(void) {
  int (*get_info)(size_t *, size_t *) = dlsym(dlopen("libcuda.so", RTLD_NOW), "cuMemGetInfo_v2");
  size_t free_bytes = 0, total_bytes;
  EXPECT(get_info(&free_bytes, &total_bytes), 0);
  return free_bytes;
}

// One leaked byte anywhere in a pool halves this.
static size_t largest_block(void) {
  size_t bytes = 1ul << 32;
#pragma omp target map(bytes)
  {
    void *block;
    while (!(block = omp_alloc(bytes, omp_default_mem_alloc)))
      bytes /= 2;
    omp_free(block, omp_default_mem_alloc);
  }
  return bytes;
}

ESCAPING_ECHO(echo, 1200)

static void launch(int number) {
  int sum = 0;
  if (number % 2) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2) schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 4; i++)
      sum += number;
  } else {
#pragma omp target parallel num_threads(2) thread_limit(2) reduction(+ : sum)
    {
      int doubled = 0;
#pragma omp task shared(doubled)
      doubled = 2 * echo(number);
#pragma omp taskwait
      sum += doubled;
    }
  }
  EXPECT(sum, 4 * number);
}

int main(void) {
  enum { FIRST_FEW = 10, ALL = 10000 };
  size_t block = largest_block();
  for (int number = 0; number < FIRST_FEW; number++)
    launch(number);
  size_t free_bytes = free_in_driver();
  for (int number = FIRST_FEW; number < ALL; number++)
    launch(number);
  EXPECT(free_in_driver(), free_bytes);
  EXPECT(largest_block(), block);
  check_stage("%d launches", ALL);
  puts("ok");
}
