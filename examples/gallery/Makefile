# make OUT=/absolute/folder [ARCH=sm_90]. scripts/gallery runs this, and then the programs.
OUT ?= $(abspath ../../build/gallery)
ARCH ?= native
NVCC ?= nvcc

TOOLKIT := $(dir $(realpath $(shell command -v $(NVCC))))..
FLAGS := -O2 -g -std=c++17 -Xlinker -rpath=$(TOOLKIT)/lib64
TARGET = -arch=$(ARCH)

.DELETE_ON_ERROR:
.PHONY: all
all: $(addprefix $(OUT)/,$(basename $(wildcard *.cu)) jit_native)

$(OUT):
	mkdir -p $@

$(OUT)/%: %.cu gallery.h | $(OUT)
	$(NVCC) $(FLAGS) $(TARGET) $(filter %.cu %.o,$^) $(LIBS) -o $@

$(OUT)/jit_native: jit.cu gallery.h | $(OUT)
	$(NVCC) $(FLAGS) $(TARGET) $< -o $@

$(OUT)/second_module.o: blocked_by_kernel.cu gallery.h | $(OUT)
	$(NVCC) $(FLAGS) $(TARGET) -DSECOND_MODULE -c $< -o $@

$(OUT)/blocked_by_kernel: $(OUT)/second_module.o
$(OUT)/jit: TARGET = -gencode arch=compute_75,code=compute_75
$(OUT)/runtime_compile: LIBS = -lnvrtc
$(OUT)/library_init: LIBS = -lcublas
