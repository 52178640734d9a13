// `distribute parallel for` with num_threads, if, firstprivate, lastprivate and a reduction, under
// each kind of schedule.
#include "combined.h"

#define LOOP distribute parallel for
#define CHUNKED dist_schedule(static, team_chunk)

LOADED_LOOP(default_default, int, LOOP, DEFAULT, DEFAULT)
LOADED_LOOP(chunked_one, long, LOOP CHUNKED schedule(static, 1), team_chunk, 1)
LOADED_LOOP(chunked_chunked, unsigned, LOOP CHUNKED schedule(static, chunk), team_chunk, chunk)
LOADED_LOOP(chunked_block, int, LOOP CHUNKED schedule(static), team_chunk, BLOCK)
LOADED_LOOP(chunked_dynamic, unsigned long, LOOP CHUNKED schedule(monotonic : dynamic, chunk), team_chunk, ANY)
LOADED_LOOP(default_guided, int, LOOP schedule(guided), DEFAULT, ANY)
LOADED_LOOP(block_chunked, long, LOOP dist_schedule(static) schedule(static, chunk), BLOCK, chunk)
LOADED_LOOP(with_simd, int, LOOP simd CHUNKED, team_chunk, ANY)

int main(void) {
  // clang 23 never copies this loop's lastprivate variable out.
  if (__clang_major__ != 23) default_default();
  chunked_one(), chunked_chunked(), chunked_block();
  chunked_dynamic(), default_guided(), block_chunked(), with_simd();
  puts("ok");
}
