# SPDX-License-Identifier: MIT
# with_mpi.c is missing on purpose: its test builds it, where there is an MPI.

NET_TESTS := $(addprefix $(B)/selftests/net/,traffic failures)

test-programs: $(NET_TESTS)

$(NET_TESTS): $(B)/%: $(B)/obj/%.o | $(LIBRARY)
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $< -L$(B)/lib -lshmemdev \
		-Wl,-rpath,'$$ORIGIN/../../lib'
