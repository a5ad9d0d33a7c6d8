# SPDX-License-Identifier: MIT

$(B)/bin/shmemperf: tools/shmemperf/shmemperf.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

$(B)/bench/offload: tools/shmemperf/offload.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

test-programs: $(B)/bin/shmemperf $(B)/bench/offload

# The build follows in a second make, as it may need the packages.
.PHONY: bench
bench: ## our figures beside Open MPI's and the hardware's (BENCH_RUNS, BENCH_FIGURES)
	$(Q)scripts/deps.sh bench || echo 'bench: going on without those packages'
	$(Q)$(MAKE) all $(B)/examples/hello $(B)/bench/offload
	$(Q)tools/shmemperf/bench.sh $(B)
	$(Q)$(if $(BENCH_FIGURES),:,tools/shmemperf/offload.sh $(B))
	$(Q)$(if $(BENCH_FIGURES),:,tools/shmemperf/collectives.sh $(B))
