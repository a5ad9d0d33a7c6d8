# SPDX-License-Identifier: MIT
# The suite compiles the other programs of this folder itself, in several ways.

test-programs: $(B)/selftests/compat/lapses

$(B)/selftests/compat/lapses: selftests/compat/lapses.c $(wildcard selftests/lib/*.h) $(LIBRARY) \
		$(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) \
		-Wno-missing-field-initializers -o $@ $<
