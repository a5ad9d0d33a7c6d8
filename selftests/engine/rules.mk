# SPDX-License-Identifier: MIT

ENGINE_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/engine/*.c))

test-programs: $(ENGINE_TESTS)

$(ENGINE_TESTS): $(B)/%: %.c selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<
