# SPDX-License-Identifier: MIT

ACCEL_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/accel/*.c))

test-programs: $(ACCEL_TESTS)

$(ACCEL_TESTS): $(B)/%: %.c selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

test-programs: $(B)/selftests/accel/lanes

$(B)/selftests/accel/lanes: selftests/accel/lanes.cpp selftests/lib/cases.h $(LIBRARY) $(B)/bin/oshc++
	$(call say,OSHC++,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CXX='$(CXX)' $(B)/bin/oshc++ -std=c++11 $(WARNINGS) $(CXXFLAGS) $(LDFLAGS) -o $@ $<
