# SPDX-License-Identifier: MIT

CONTAINER_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/containers/*.c))

test-programs: $(CONTAINER_TESTS)

$(CONTAINER_TESTS): $(B)/%: %.c selftests/net/start.h selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -pthread \
		-Wno-missing-field-initializers -o $@ $<
