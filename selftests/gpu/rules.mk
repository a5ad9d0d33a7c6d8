# SPDX-License-Identifier: MIT
# The tests of kernels are built twice: for the emulated runtime, and by nvcc for check-gpu.

GPU_BUILD := $(B)/selftests/gpu
GPU_OBJ := $(B)/obj/selftests/gpu
# The linker keeps the first copy of an inline function, and only that of a .cu file serves kernels.
GPU_SOURCES := $(wildcard selftests/gpu/kernels/*.cu selftests/gpu/kernels/*.cpp)
GPU_HEADERS := $(wildcard selftests/gpu/*/*.h selftests/gpu/*/*.hpp) selftests/lib/cases.h \
	$(addprefix $(B)/,$(LIB_HEADERS))
GPU_INCLUDE := -I$(B)/include -I$(B)/include/nvshmem
GPU_LIBS := -L$(B)/lib -lshmemdev -Xlinker -rpath -Xlinker $(abspath $(B))/lib
TEST_DRIVER := $(GPU_BUILD)/driver/libcuda.so.1
# Thousands of one-line wrappers compile far sooner without optimisation.
EMULATE = $(CXX) -std=gnu++17 $(WARNINGS) $(CXXFLAGS) -O0 -g1 -pthread $(GPU_INCLUDE) \
	-Iselftests/gpu/emulation $(if $(filter %.cu,$<),-D__CUDACC__ -x c++)
GPU_HOST_PROGRAMS := $(GPU_BUILD)/space $(GPU_BUILD)/collectives
GPU_PROGRAMS := $(GPU_HOST_PROGRAMS) $(GPU_BUILD)/plain $(GPU_BUILD)/watchers

test-programs: $(GPU_PROGRAMS) $(addprefix $(GPU_BUILD)/emulated/,kernels greet.so bench)

$(TEST_DRIVER): $(wildcard selftests/gpu/emulation/driver_*.c selftests/gpu/emulation/*.h) \
		libshmemdev/plugin/modules/cuda_driver.h
	$(call say,CC,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(C_FLAGS) -fPIC -shared -pthread $(LDFLAGS) -Wl,-soname,$(@F) -o $@ $(filter %.c,$^)

# These find a driver when they run: the machine's, or ours by LD_LIBRARY_PATH.
$(GPU_HOST_PROGRAMS): $(GPU_BUILD)/%: $(GPU_OBJ)/%.o $(TEST_DRIVER) | $(LIBRARY)
	$(call say,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -L$(B)/lib -lshmemdev -Wl,-rpath,'$$ORIGIN/../../lib'

$(GPU_BUILD)/watchers: $(GPU_OBJ)/watchers.o $(LIB_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(SYSTEM_LIBS)

$(GPU_BUILD)/plain: selftests/gpu/plain.cpp $(GPU_HEADERS) | $(LIBRARY)
	$(call say,CXX,$<)
	@mkdir -p $(@D)
	$(Q)$(EMULATE) $(LDFLAGS) -o $@ $< $(GPU_LIBS)

$(GPU_OBJ)/emulated/%.o: selftests/gpu/% $(GPU_HEADERS)
	$(call say,CXX,$<)
	@mkdir -p $(@D)
	$(Q)$(EMULATE) -c -o $@ $<

$(GPU_BUILD)/emulated/kernels: $(GPU_SOURCES:selftests/gpu/%=$(GPU_OBJ)/emulated/%.o) \
		$(GPU_OBJ)/emulated/emulation/runtime.cpp.o $(TEST_DRIVER) | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CXX) $(CXXFLAGS) $(LDFLAGS) -pthread -rdynamic -o $@ $^ $(GPU_LIBS)

$(GPU_BUILD)/emulated/bench: tools/shmemperf/gpu.cu $(GPU_OBJ)/emulated/emulation/runtime.cpp.o \
		$(TEST_DRIVER) $(GPU_HEADERS) | $(LIBRARY)
	$(call say,CXX,$<)
	@mkdir -p $(@D)
	$(Q)$(EMULATE) $(LDFLAGS) -o $@ $< -x none $(filter %.o,$^) $(TEST_DRIVER) $(GPU_LIBS)

# Only gcc makes unique symbols, and only it knows this option.
NOT_UNIQUE = $(shell $(CXX) -fno-gnu-unique -E -x c++ /dev/null >/dev/null 2>&1 && echo -fno-gnu-unique)

# Hidden, so that it does not borrow the program's copy of an inline function.
$(GPU_BUILD)/emulated/greet.so: selftests/gpu/greet.cu $(GPU_HEADERS) | $(LIBRARY)
	$(call say,CXX,$<)
	@mkdir -p $(@D)
	$(Q)$(EMULATE) $(LDFLAGS) -fPIC -shared -fvisibility-inlines-hidden $(NOT_UNIQUE) -o $@ $< \
		$(GPU_LIBS)

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
GPU_ARCH ?= native
FOR_GPU = $(NVCC) -O2 -arch=$(GPU_ARCH) $(if $(WERROR),-Werror all-warnings) $(GPU_INCLUDE)

$(GPU_OBJ)/real/%.o: selftests/gpu/% $(GPU_HEADERS)
	$(call say,NVCC,$<)
	@mkdir -p $(@D)
	$(Q)$(FOR_GPU) -c -o $@ $<

$(GPU_BUILD)/real/kernels: $(GPU_SOURCES:selftests/gpu/%=$(GPU_OBJ)/real/%.o) $(TEST_DRIVER) \
		| $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(FOR_GPU) -o $@ $(filter %.o,$^) -Xlinker $(TEST_DRIVER) $(GPU_LIBS)

$(GPU_BUILD)/real/greet.so: selftests/gpu/greet.cu $(GPU_HEADERS) | $(LIBRARY)
	$(call say,NVCC,$@)
	@mkdir -p $(@D)
	$(Q)$(FOR_GPU) -Xcompiler -fPIC -shared -o $@ $< $(GPU_LIBS)

$(GPU_BUILD)/real/greet.cubin: selftests/gpu/greet.cu $(GPU_HEADERS)
	$(call say,NVCC,$@)
	@mkdir -p $(@D)
	$(Q)$(FOR_GPU) -cubin -o $@ $<

$(GPU_BUILD)/real/bench: tools/shmemperf/gpu.cu $(GPU_HEADERS) | $(LIBRARY)
	$(call say,NVCC,$@)
	@mkdir -p $(@D)
	$(Q)$(FOR_GPU) -o $@ $< $(GPU_LIBS)

# A machine with a GPU may have no hwloc, and no way to get it.
$(GPU_BUILD)/real/oshrun: $(filter-out %/binding.o,$(OSHRUN_OBJS)) $(GPU_OBJ)/unbound.o $(JOB_OBJS)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SYSTEM_LIBS)

.PHONY: gpu-programs check-gpu
gpu-programs: $(B)/lib/libshmemdev-cuda.so $(GPU_PROGRAMS) \
	$(addprefix $(GPU_BUILD)/real/,kernels greet.so greet.cubin bench oshrun)

check-gpu: ## on a machine with a GPU and nvcc: the GPU's tests and timings; installs nothing
	$(Q)+NVCC='$(NVCC)' MAKE='$(MAKE) $(PARALLEL)' selftests/gpu/check.sh '$(B)'
