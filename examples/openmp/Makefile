# make run        on a GPU
# make simulate   without one
PREFIX ?= $(HOME)/.local
ARCH ?= sm_90
CC = clang-22
CFLAGS = -O2

# ptxsim.cfg keeps the PTX for the simulator; a GPU does not need it.
OFFLOAD = --offload-arch=$(ARCH) \
	--config="$(PREFIX)/share/devicertl/devicertl.cfg" \
	--config="$(PREFIX)/share/devicertl/ptxsim.cfg"

saxpy: saxpy.c
	$(CC) $(CFLAGS) $(OFFLOAD) $< -o $@

run: saxpy
	OMP_TARGET_OFFLOAD=mandatory ./saxpy

simulate: saxpy
	OMP_TARGET_OFFLOAD=mandatory "$(PREFIX)/bin/ptxsim" ./saxpy

.PHONY: run simulate
