# SPDX-License-Identifier: MIT

AI_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/ai/*.c))

test-programs: $(AI_TESTS)

$(AI_TESTS): $(B)/%: %.c $(wildcard selftests/ai/*.h) selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -pthread \
		-o $@ $< $(INTERNALS) -lm

# This one calls every kernel that the CPU can run, not only those that the library would choose.
TWO_TERMS_OBJ := $(B)/obj/libshmemdev/base/two_terms.o
$(B)/selftests/ai/two_terms: private INTERNALS := -Ilibshmemdev $(TWO_TERMS_OBJ)
