# SPDX-License-Identifier: MIT
# Built with the wrappers, as a user would.

EXAMPLES := $(addprefix $(B)/,$(basename $(wildcard examples/*.c examples/*.cpp)))

$(B)/examples/%: examples/%.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $< -lm

$(B)/examples/%: examples/%.cpp $(LIBRARY) $(B)/bin/oshc++
	$(call say,OSHC++,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CXX='$(CXX)' $(B)/bin/oshc++ $(WARNINGS) $(CXXFLAGS) $(LDFLAGS) -o $@ $<

# This one does without the library.
$(B)/examples/raw_ring: examples/raw_ring.c $(wildcard uapi/*.h)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -Iuapi $(WARNINGS) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $<

.PHONY: examples
examples: all $(EXAMPLES) ## the programs in examples/, into build/examples
test-programs: examples
