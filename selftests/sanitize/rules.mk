# SPDX-License-Identifier: MIT
# What the suites here build, each into a folder of its own and with compiler.sh.

FAULTS := $(B)/selftests/sanitize/faults

$(FAULTS): selftests/sanitize/faults.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

.PHONY: sanitized-programs threaded-programs
sanitized-programs: test-programs $(FAULTS)
threaded-programs: all $(FAULTS) $(addprefix $(B)/selftests/,accel/streams accel/thread_groups \
	ai/any_memory ai/forms ai/misuse ai/overlap ai/tags comm/failures comm/life comm/regions \
	conformance/contexts conformance/global_exit conformance/threads \
	conformance/ordering cores/results engine/ordering engine/transfers lib/batches lib/jobs \
	lib/requests lib/sessions lib/together lib/variants/inlined)
