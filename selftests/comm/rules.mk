# SPDX-License-Identifier: MIT

COMM_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/comm/*.c))

test-programs: $(COMM_TESTS)

$(COMM_TESTS): $(B)/%: %.c $(wildcard selftests/comm/*.h) selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -pthread \
		-Wno-missing-field-initializers -o $@ $<
