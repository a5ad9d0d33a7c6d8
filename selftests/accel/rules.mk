# SPDX-License-Identifier: MIT

ACCEL_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/accel/*.c))

test-programs: $(ACCEL_TESTS)

$(ACCEL_TESTS): $(B)/%: %.c selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<
