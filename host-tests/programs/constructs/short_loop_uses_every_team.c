// For a short loop the host launches many small teams, and each must get its part. With LTO the
// compiler has fixed the chunk size before it meets the runtime.
// ONLY: O0 O2
#include "check.h"

int main(void) {
  enum { N = 4096 };
  static int team[N];
  int teams = 0;
#pragma omp target teams distribute parallel for map(from : team, teams)
  for (int i = 0; i < N; i++) {
    team[i] = omp_get_team_num();
    if (i == 0) teams = omp_get_num_teams();
  }
  static int iterations[N];
  for (int i = 0; i < N; i++) iterations[team[i]]++;
  for (int t = 0; t < teams; t++) EXPECT(iterations[t], N / teams);
  check_stage("%d teams", teams);
  puts("ok");
}
