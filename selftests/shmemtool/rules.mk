# SPDX-License-Identifier: MIT

SHMEMTOOL_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/shmemtool/*.c))

test-programs: $(SHMEMTOOL_TESTS)

$(SHMEMTOOL_TESTS): $(B)/%: %.c selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE -Iuapi $(WARNINGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $<
