// Past the limit on captured variables the program stops and names the limit.
// ONLY: O0
// FAILS: captures more than
#include "captures.h"

int main(void) {
  CAPTURING(160, );
  puts("ok");
}
