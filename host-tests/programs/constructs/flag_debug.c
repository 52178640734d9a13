// Debug information and the runtime's debug mode change no result.
// FLAGS: -g -fopenmp-target-debug
// ONLY: O0 O2
// ENV: LIBOMPTARGET_DEVICE_RTL_DEBUG=5
#include "sampler.h"
