# SPDX-License-Identifier: MIT

$(B)/bin/shmemperf: tools/shmemperf/shmemperf.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

test-programs: $(B)/bin/shmemperf

# The build follows in a second make, as it may need the packages.
.PHONY: bench
bench: ## our figures beside Open MPI's and the hardware's (BENCH_RUNS, BENCH_FIGURES)
	$(Q)scripts/deps.sh bench || echo 'bench: going on without those packages'
	$(Q)$(MAKE) all $(B)/examples/hello
	$(Q)tools/shmemperf/bench.sh $(B)
