# SPDX-License-Identifier: MIT

test-programs: $(B)/selftests/limits/subject

$(B)/selftests/limits/subject: selftests/limits/subject.c selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<
