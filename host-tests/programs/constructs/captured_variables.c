// A region may capture up to 128 variables, in SPMD-ised and in generic kernels.
#include "captures.h"

int main(void) {
  CAPTURING(1, opaque(0));
  CAPTURING(17, opaque(0));
  CAPTURING(33, );
  CAPTURING(65, opaque(0));
  CAPTURING(128, );
  CAPTURING(128, opaque(0));
  puts("ok");
}
