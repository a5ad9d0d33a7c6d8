# SPDX-License-Identifier: MIT
# The conformance programs. languages.c is missing on purpose: its test is to compile it.

CONFORMANCE := $(B)/selftests/conformance
CONFORMANCE_OBJ := $(B)/obj/selftests/conformance
CONFORMANCE_PROGRAMS := $(addprefix $(CONFORMANCE)/,active_sets atomics barriers collectives \
	contexts global_exit legacy locks memory ordering profiling rma setup teams threads waits)

.PHONY: conformance-programs
test-programs: conformance-programs
conformance-programs: $(CONFORMANCE_PROGRAMS)

# A generic that selects the routine of another type shows as an incompatible pointer.
# The models view one buffer as many types.
$(CONFORMANCE_OBJ)/%.o: C_FLAGS += -O1 -pthread -fno-strict-aliasing \
	-Werror=incompatible-pointer-types -Werror=pointer-sign
# Thousands of one-line wrappers are not worth the optimiser's time.
$(patsubst %,$(CONFORMANCE_OBJ)/%.o,atomics collective_routines rma waits): C_FLAGS += -O0

$(addprefix $(CONFORMANCE)/,active_sets collectives threads): \
	$(patsubst %,$(CONFORMANCE_OBJ)/%.o,collective collective_routines reduction)

$(CONFORMANCE_PROGRAMS): $(CONFORMANCE)/%: $(CONFORMANCE_OBJ)/%.o \
		$(patsubst %,$(CONFORMANCE_OBJ)/%.o,harness group value) | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ -L$(B)/lib -lshmemdev \
		-Wl,-rpath,'$$ORIGIN/../../lib'
