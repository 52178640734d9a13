// The host library compiles the image when the program starts.
// FLAGS: -fopenmp-target-jit -D_GNU_SOURCE
// ONLY: O2
#include "sampler.h"
#include <dlfcn.h>

// Debian's host library registers no code generator with the LLVM that it loads, so it cannot
// compile an image for any runtime until someone does.
__attribute__((constructor)) static void register_code_generator(void) {
  const char *names[] = {"LLVMInitializeNVPTXTargetInfo", "LLVMInitializeNVPTXTarget", "LLVMInitializeNVPTXTargetMC",
                         "LLVMInitializeNVPTXAsmPrinter"};
  for (int k = 0; k < COUNT(names); k++) {
    void (*initialise)(void) = dlsym(RTLD_DEFAULT, names[k]);
    if (initialise) initialise();
  }
}
