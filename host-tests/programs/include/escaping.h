// ESCAPING_ECHO(name, bytes) defines a function that returns its argument by way of a local array,
// which the compiler must take from the runtime's pool.
#pragma once
#include "check.h"

#define ESCAPING_ECHO(name, bytes)                                                                 \
  PRAGMA(omp begin declare target)                                                                 \
  __attribute__((noinline)) int name(int value) {                                                  \
    int escaping[(bytes) / sizeof(int)];                                                           \
    escaping[COUNT(escaping) - 1] = value;                                                         \
    opaque(escaping);                                                                              \
    return escaping[COUNT(escaping) - 1];                                                          \
  }                                                                                                \
  PRAGMA(omp end declare target)
