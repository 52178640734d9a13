#define NAME "add"
#define VALUE (b[i] + c[i])
#include "stream.h"
