# SPDX-License-Identifier: MIT

KSELFTESTS := $(addprefix $(B)/selftests/kmod/,abi job window pin teardown random engine \
	watchdog netlink users region inbox beside_memfd) $(B)/selftests/dma/channels \
	$(B)/selftests/dmabuf/export $(B)/selftests/harden/faults
KSELFTEST_HARNESS := $(B)/kselftest/kselftest_harness.h

test-programs: $(KSELFTESTS)

$(KSELFTEST_HARNESS):
	@mkdir -p $(@D)
	$(Q)tools=$$(selftests/vm/kernel-tools.sh) && cp "$$tools"/kselftest*.h $(@D)

# The harness's macros leave parameters unused, omit prototypes and compare any two types.
$(KSELFTESTS): $(B)/%: %.c $(wildcard selftests/kmod/*.h selftests/dma/*.h selftests/harden/*.h \
		uapi/*.h) $(KSELFTEST_HARNESS) Makefile
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(C_FLAGS) -isystem $(B)/kselftest -Wno-unused-parameter -Wno-sign-compare \
		-Wno-missing-prototypes -pthread $(LDFLAGS) -o $@ $<
