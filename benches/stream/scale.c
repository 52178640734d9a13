#define NAME "scale"
#define VALUE (3.0 * b[i])
#include "stream.h"
