#define NAME "copy"
#define VALUE b[i]
#include "stream.h"
