// `distribute parallel for` under each pair of schedules: every iteration runs once, on the team
// and thread that the standard names.
#include "combined.h"

#define LOOP distribute parallel for
#define CHUNKED dist_schedule(static, team_chunk)

PLAIN_LOOP(default_default, int, LOOP, DEFAULT, DEFAULT, limit, 1)
PLAIN_LOOP(default_dynamic, long, LOOP schedule(dynamic), DEFAULT, ANY, limit, 1)
PLAIN_LOOP(default_block, unsigned, LOOP schedule(static), DEFAULT, ANY, limit, 1)
PLAIN_LOOP(block_default, unsigned long, LOOP dist_schedule(static), BLOCK, 1, limit, 1)
PLAIN_LOOP(block_block, int, LOOP dist_schedule(static) schedule(static), BLOCK, BLOCK, limit, 1)
PLAIN_LOOP(chunked_one, unsigned, LOOP CHUNKED schedule(static, 1), team_chunk, 1, limit, 1)
PLAIN_LOOP(chunked_chunked, int, LOOP CHUNKED schedule(static, chunk), team_chunk, chunk, limit, 1)
PLAIN_LOOP(chunked_block, long, LOOP CHUNKED schedule(static), team_chunk, BLOCK, limit, 1)
PLAIN_LOOP(chunked_runtime, int, LOOP CHUNKED schedule(runtime), team_chunk, ANY, limit, 1)
PLAIN_LOOP(constant_chunks, int, LOOP dist_schedule(static, 128) schedule(static, 2), 128, 2, limit, 1)

int main(void) {
  default_default(), default_dynamic(), default_block(), block_default(), block_block();
  chunked_one(), chunked_chunked(), chunked_block(), chunked_runtime(), constant_chunks();
  puts("ok");
}
