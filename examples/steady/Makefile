# make OUT=/absolute/folder [ARCH=sm_90]. Those under `optional` need OpenCL's headers and loader,
# or a GCC and gfortran with nvptx offloading.
OUT ?= $(abspath ../../build/steady)
ARCH ?= native
NVCC ?= nvcc
ACC_CC ?= gcc
ACC_FC ?= gfortran

TOOLKIT := $(dir $(realpath $(shell command -v $(NVCC))))..
ACC_FLAGS := -O2 -g -fopenacc -foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80 \
	-fcf-protection=none -fno-stack-protector -no-pie

.DELETE_ON_ERROR:
.PHONY: required optional
required: $(addprefix $(OUT)/,$(basename $(wildcard *.cu)))
optional: $(addprefix $(OUT)/,small_grid transposes_acc empty_kernel_cl)

$(OUT):
	mkdir -p $@

$(OUT)/%: %.cu ../gallery/gallery.h | $(OUT)
	$(NVCC) -O2 -g -std=c++17 -arch=$(ARCH) $< -o $@

$(OUT)/%: %.f90 | $(OUT)
	$(ACC_FC) $(ACC_FLAGS) $< -o $@

$(OUT)/%_acc: %_acc.c | $(OUT)
	$(ACC_CC) $(ACC_FLAGS) -I$(TOOLKIT)/include $< -L$(TOOLKIT)/lib64/stubs -lcuda -o $@

$(OUT)/%_cl: %_cl.c | $(OUT)
	$(CC) -O2 -g $< -lOpenCL -o $@
