# SPDX-License-Identifier: MIT
# The fuzz targets, which fuzz_full.sh builds with clang. Each links only what it tests, and
# defines what that calls below it.

FUZZ := $(B)/selftests/fuzz
FUZZ_OBJ := $(B)/obj/selftests/fuzz
FUZZ_TARGETS := $(patsubst selftests/fuzz/targets/%.c,$(FUZZ)/%,$(wildcard selftests/fuzz/targets/*.c))
FUZZ_COMMON := $(FUZZ_OBJ)/input.o $(FUZZ_OBJ)/output.o $(JOB_OBJS)
objects_in = $(patsubst %,$(B)/obj/$(1)/%.o,$(2))

$(FUZZ_OBJ)/%.o: C_FLAGS += $(SHMEMTOOL_CFLAGS) $(HWLOC_CFLAGS) -Wno-unused-parameter \
	-Wno-missing-prototypes -Wno-missing-field-initializers

# Its walks over all the output would drown the coverage that matters.
$(FUZZ_OBJ)/output.o: override CC := $(subst fuzzer-no-link,address,$(CC))

$(FUZZ)/machine $(FUZZ)/replay_machine: $(call objects_in,tools/shmemtool,process)
$(FUZZ)/machine $(FUZZ)/replay_machine: WRAPPED := open fopen
$(FUZZ)/network $(FUZZ)/replay_network: $(call objects_in,libshmemdev/net,serve link) \
	$(call objects_in,libshmemdev/progress,request) $(call objects_in,libshmemdev/job,departure)
$(FUZZ)/oshrun_hosts: $(call objects_in,tools/oshrun,hostlist util)
$(FUZZ)/oshrun_lines: $(call objects_in,tools/oshrun,lines util)
$(FUZZ)/oshrun_options: $(call objects_in,tools/oshrun,options hostlist util)
$(FUZZ)/oshrun_options: WRAPPED := setenv putenv
$(FUZZ)/oshrun_profile: $(call objects_in,tools/oshrun,profiler util) \
	$(filter $(B)/obj/tools/oshrun/profile/%,$(OSHRUN_OBJS))
$(FUZZ)/oshrun_profile: WRAPPED := pipe2 posix_spawnp
$(FUZZ)/shmemtool_arguments: $(filter-out %/main.o,$(SHMEMTOOL_OBJS))
$(FUZZ)/shmemtool_netlink: $(call objects_in,tools/shmemtool,decode tree)
$(FUZZ)/status $(FUZZ)/replay_status: $(call objects_in,tools/shmemtool,status process tree)
$(FUZZ)/status $(FUZZ)/replay_status: WRAPPED := clock_gettime

define fuzz_link
$(call say,LD,$@)
@mkdir -p $(@D)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SHMEMTOOL_LIBS) $(HWLOC_LIBS) $(SYSTEM_LIBS) \
	$(foreach name,exit $(WRAPPED),-Wl,--wrap=$(name))
endef

$(FUZZ_TARGETS): $(FUZZ)/%: $(FUZZ_OBJ)/targets/%.o $(FUZZ_COMMON)
	$(fuzz_link) -fsanitize=fuzzer

# These also run on their seeds alone, which hold past findings, in an ordinary build.
FUZZ_REPLAYS := $(addprefix $(FUZZ)/replay_,machine network status tuning unique_id)
test-programs: $(if $(strip $(SHMEMTOOL_LIBS)),$(FUZZ_REPLAYS))

$(FUZZ_REPLAYS): $(FUZZ)/replay_%: $(FUZZ_OBJ)/targets/%.o $(FUZZ_OBJ)/replay.o $(FUZZ_COMMON)
	$(fuzz_link)

.PHONY: fuzz-targets
fuzz-targets: $(FUZZ_TARGETS)
