# SPDX-License-Identifier: MIT

$(B)/bin/shmemperf: tools/shmemperf/shmemperf.c $(wildcard tools/shmemperf/*.h) $(LIBRARY)
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -I$(B)/include -pthread -fno-plt $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $< -L$(B)/lib -lshmemdev -Wl,-rpath,'$$ORIGIN/../lib'

$(B)/bench/%: tools/shmemperf/%.c $(LIBRARY) $(B)/bin/oshcc
	$(call say,OSHCC,$<)
	@mkdir -p $(@D)
	$(Q)SHMEMDEV_CC='$(CC)' $(B)/bin/oshcc $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $<

BENCH_PROGRAMS := $(B)/bench/offload $(B)/bench/scale
test-programs: $(BENCH_PROGRAMS)

.PHONY: install-shmemperf
all: $(B)/bin/shmemperf
install: install-shmemperf
install-shmemperf: $(B)/bin/shmemperf
	$(Q)install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/shmemperf"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" tools/shmemperf/shmemperf.1

# The build follows in a second make, as it may need the packages.
.PHONY: bench
bench: ## our figures beside Open MPI's and the hardware's (BENCH_RUNS, BENCH_FIGURES)
	$(Q)scripts/deps.sh bench || echo 'bench: going on without those packages'
	$(Q)$(MAKE) all examples $(BENCH_PROGRAMS)
	$(Q)tools/shmemperf/bench.sh $(B)
	$(Q)$(if $(BENCH_FIGURES),:,tools/shmemperf/offload.sh $(B))
	$(Q)$(if $(BENCH_FIGURES),:,tools/shmemperf/scale.sh $(B))
	$(Q)$(if $(BENCH_FIGURES),:,tools/shmemperf/collectives.sh $(B))
	$(Q)$(if $(BENCH_FIGURES),:,BENCH_PRIVATE=1 tools/shmemperf/collectives.sh $(B))
	$(Q)$(if $(BENCH_FIGURES),:,tools/shmemperf/network.sh $(B))
	$(Q)$(if $(BENCH_FIGURES),:,$(MAKE) wheel && tools/shmemperf/torch.sh $(B))
