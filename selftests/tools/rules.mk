# SPDX-License-Identifier: MIT

TOOL_TESTS := $(B)/selftests/tools

test-programs: $(addprefix $(TOOL_TESTS)/,ending profiled lines listener)

$(TOOL_TESTS)/ending $(TOOL_TESTS)/profiled: $(TOOL_TESTS)/%: $(B)/obj/selftests/tools/%.o \
		$(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$@)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(CFLAGS) $(LDFLAGS) -o $@ $<

$(TOOL_TESTS)/lines $(TOOL_TESTS)/listener: $(TOOL_TESTS)/%: $(B)/obj/selftests/tools/%.o
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $<
