// Kernels that do little but release and acquire, which is the checker's hardest load.
// `cargo xtask check-cost` passes a kernel's name and its number of operations.
// ONLY: O2
#include "check.h"
#include <string.h>

enum { BINS = 1024, CELLS = 1 << 16, THREADS = 128 };

#define MANY_TEAMS num_teams(n < 256 * THREADS ? n / THREADS + 1 : 256)
#define OVER_N(...) PRAGMA(omp target teams distribute parallel for thread_limit(THREADS) __VA_ARGS__) for (int i = 0; i < n; i++)

#pragma omp begin declare target
static unsigned scatter(unsigned i, unsigned range) {
  i *= 2654435761u;
  return (i ^ i >> 15) * 2246822519u / 64 % range;
}
#pragma omp end declare target

// `cells` has `n + CELLS` zeros. Each kernel adds `n` to their sum.

static void histogram(int n, int *cells) {
  OVER_N() {
#pragma omp atomic update seq_cst
    cells[scatter(i, BINS)]++;
  }
}

static void histogram_few_teams(int n, int *cells) {
  OVER_N(num_teams(4)) {
#pragma omp atomic update seq_cst
    cells[scatter(i, BINS)]++;
  }
}

static void histogram_relaxed(int n, int *cells) {
  OVER_N() add_atomically(&cells[scatter(i, BINS)], 1);
}

static void many_addresses(int n, int *cells) {
  OVER_N(MANY_TEAMS) {
#pragma omp atomic update seq_cst
    cells[scatter(i, n)]++;
  }
}

static void one_address(int n, int *cells) {
  OVER_N(MANY_TEAMS) {
#pragma omp atomic update seq_cst
    cells[0]++;
  }
}

static void flushes(int n, int *cells) {
  OVER_N(MANY_TEAMS) {
#pragma omp flush
    add_atomically(&cells[scatter(i, BINS)], 1);
#pragma omp flush
  }
}

// Each lock guards 64 plain cells, so that a cell's last writer held it long ago.
static void many_locks(int n, int *cells) {
  static omp_lock_t locks[BINS];
#pragma omp target data map(alloc : locks)
  {
#pragma omp target parallel for
    for (int lock = 0; lock < BINS; lock++)
      omp_init_lock(&locks[lock]);
    OVER_N(MANY_TEAMS) {
      unsigned cell = scatter(i, CELLS);
      omp_set_lock(&locks[cell % BINS]);
      cells[cell]++;
      omp_unset_lock(&locks[cell % BINS]);
    }
  }
}

// The last team to count itself reads what all the threads of the others wrote.
static void many_teams(int n, int *cells) {
  int teams = (n + 7) / 8, arrived = 0;
#pragma omp target teams num_teams(teams) thread_limit(8) map(arrived)
#pragma omp parallel
  {
    int is_last;
#pragma omp for
    for (int i = 8 * omp_get_team_num(); i < 8 * omp_get_team_num() + 8; i++)
      cells[i] = 2 * (i < n);
#pragma omp single copyprivate(is_last)
    {
#pragma omp flush
      is_last = add_atomically(&arrived, 1) == teams - 1;
#pragma omp flush
    }
#pragma omp for
    for (int i = 0; i < (is_last ? n : 0); i++)
      cells[i]--;
  }
}

// `atom.acq_rel`, which clang 22 would turn into a relaxed one between fences.
static void acquire_release(int n, int *cells) {
  OVER_N(MANY_TEAMS) {
    int *cell = &cells[scatter(i, BINS)];
#ifdef __NVPTX__
    asm volatile("{ .reg .b32 old; atom.acq_rel.gpu.add.u32 old, [%0], 1; }" ::"l"(cell) : "memory");
#endif
  }
}

// Bins in each team's shared memory.
static void team_histograms(int n, int *cells) {
#pragma omp target teams MANY_TEAMS thread_limit(THREADS)
  {
    int bins[256] = {0};
#pragma omp distribute parallel for
    for (int i = 0; i < n; i++) {
#pragma omp atomic update seq_cst
      bins[scatter(i, 256)]++;
    }
    for (int bin = 0; bin < 256; bin++)
      add_atomically(&cells[bin], bins[bin]);
  }
}

// Each step moves a unit between two accounts, under both their locks.
static void nested_locks(int n, int *cells) {
  omp_lock_t *locks = malloc(CELLS * sizeof *locks);
  int half = (n < CELLS ? n + 1 : CELLS) / 2;
#pragma omp target data map(alloc : locks[0 : CELLS])
  {
#pragma omp target parallel for
    for (int lock = 0; lock < 2 * half; lock++)
      omp_init_lock(&locks[lock]);
    OVER_N(MANY_TEAMS) {
      unsigned from = scatter(i, half), to = half + scatter(~i, half);
      omp_set_lock(&locks[from]), omp_set_lock(&locks[to]);
      cells[from]--, cells[to] += 2;
      omp_unset_lock(&locks[to]), omp_unset_lock(&locks[from]);
    }
  }
  free(locks);
}

// Threads push plain nodes on lock-free lists, and read the two that were pushed before theirs.
static void linked_lists(int n, int *cells) {
  struct node {
    int next, depth;
  } *nodes = calloc(n + 1, sizeof *nodes);
  int heads[BINS] = {0};
  OVER_N(MANY_TEAMS map(to : heads, nodes[0 : n + 1])) {
    int *head = &heads[scatter(i, BINS)], top = __atomic_load_n(head, __ATOMIC_ACQUIRE);
    do
      nodes[i + 1] = (struct node){top, nodes[top].depth + 1};
    while (!__atomic_compare_exchange_n(head, &top, i + 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    cells[i] = nodes[nodes[top].next].depth < nodes[i + 1].depth;
  }
  free(nodes);
}

// The first thread to need an entry of a table fills it. All read it, between other updates.
static void lazy_table(int n, int *cells) {
  int table[BINS], states[BINS] = {0};
  OVER_N(MANY_TEAMS map(to : states) map(alloc : table)) {
    unsigned entry = scatter(i, BINS);
    int state = __atomic_load_n(&states[entry], __ATOMIC_ACQUIRE);
    if (!state && __atomic_compare_exchange_n(&states[entry], &state, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
      table[entry] = entry / 2, __atomic_store_n(&states[entry], state = 2, __ATOMIC_RELEASE);
#pragma omp atomic update seq_cst
    cells[state == 2 ? table[entry] : 0]++;
  }
}

// Every update of the bins is in one critical section.
static void one_lock(int n, int *cells) {
  OVER_N(MANY_TEAMS) {
#pragma omp critical
    cells[scatter(i, BINS)]++;
  }
}

// Between barriers made of atomics, each thread reads what others wrote and counts it in a bin.
// All threads are in one team, since teams may not wait for each other.
static void spin_barriers(int n, int *cells) {
  enum { WIDE = 512 };
  int slots[2][WIDE], arrived = 0;
#pragma omp target parallel num_threads(WIDE) thread_limit(WIDE) map(alloc : slots) map(to : arrived)
  for (int own = omp_get_thread_num(), round = 0; round * WIDE < n; round++) {
    slots[round % 2][own] = round + 1;
#pragma omp flush
    add_atomically(&arrived, 1);
    while (__atomic_load_n(&arrived, __ATOMIC_ACQUIRE) < (round + 1) * WIDE) {}
    int i = round * WIDE + own;
    if (i < n) add_atomically(&cells[scatter(i, BINS)], slots[round % 2][scatter(~i, WIDE)] - round);
  }
}

static const struct {
  const char *name;
  void (*run)(int n, int *cells);
} kernels[] = {
#define KERNEL(name) {#name, name}
    KERNEL(histogram),       KERNEL(histogram_few_teams), KERNEL(histogram_relaxed), KERNEL(many_addresses),
    KERNEL(one_address),     KERNEL(flushes),             KERNEL(many_locks),        KERNEL(many_teams),
    KERNEL(acquire_release), KERNEL(team_histograms),     KERNEL(nested_locks),      KERNEL(linked_lists),
    KERNEL(lazy_table),      KERNEL(one_lock),            KERNEL(spin_barriers),
};

int main(int argc, char **argv) {
  int n = argc > 2 ? atoi(argv[2]) : 1000;
  for (int kernel = 0; kernel < COUNT(kernels); kernel++) {
    if (argc > 1 && strcmp(argv[1], kernels[kernel].name)) continue;
    int *cells = calloc(n + CELLS, sizeof *cells);
#pragma omp target data map(cells[0 : n + CELLS])
    kernels[kernel].run(n, cells);
    long sum = 0;
    for (int cell = 0; cell < n + CELLS; cell++)
      sum += cells[cell];
    EXPECT(sum, n);
    check_stage("%s", kernels[kernel].name);
    free(cells);
  }
  puts("ok");
}
