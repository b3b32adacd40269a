ifndef OUT
$(error Name a directory outside the source tree: make OUT=<dir>)
endif

CFLAGS ?= -O1 -g -Wall -Wextra
FLAGS = $(CFLAGS) -std=c11 -D_GNU_SOURCE
LIBRARY = $(CC) $(FLAGS) -shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic -Wl,-soname,$(@F) -o $@ $(filter %.c,$^) -ldl
SHARED = state.c state.h faults.c faults.h

.PHONY: all
all: $(OUT)/libnvidia-ml.so.1 $(OUT)/libcuda.so.1 $(OUT)/nvidia-smi

$(OUT)/libnvidia-ml.so.1: nvml.c nvml_mig.c nvml_queries.c nvml_settings.c nvml.h $(SHARED) | $(OUT)
	$(LIBRARY)

$(OUT)/libcuda.so.1: cuda.c cuda_launch.c cuda.h ptx.c ptx.h $(SHARED) | $(OUT)
	$(LIBRARY)

$(OUT)/nvidia-smi: nvidia_smi.c nvml.h | $(OUT)
	$(CC) $(FLAGS) -o $@ $< -ldl

$(OUT):
	mkdir -p $@
