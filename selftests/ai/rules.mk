# SPDX-License-Identifier: MIT

AI_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/ai/*.c))

test-programs: $(AI_TESTS)

$(AI_TESTS): $(B)/%: %.c $(wildcard selftests/ai/*.h) selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -pthread \
		-o $@ $< -lm
