# SPDX-License-Identifier: MIT
# The commands that set a machine up and use it. Each installs first and then starts make again,
# as the rules look for libraries when they are read.

.PHONY: demo lint check check-full test

PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUITES ?= $(sort $(wildcard selftests/*/*_test.sh))
# A guest leaves much of two cores idle, and so do the tests that wait. So these suites of guests run
# beside the others, which take about as long.
GUEST_SUITES = selftests/vm/guest_test.sh selftests/vm/%_full.sh $(patsubst %,selftests/%_full.sh, \
	conformance/conformance containers/containers engine/engine harden/stress lib/library net/roce)
BESIDE ?= $(if $(word 2,$(SUITES)),$(filter $(GUEST_SUITES),$(SUITES)))
FULL_SUITES = $(sort $(wildcard selftests/*/*_full.sh))

demo: ## install what is missing, build, and run an example on 4 PEs
	$(Q)scripts/deps.sh build
	$(Q)$(MAKE) $(PARALLEL) all examples
	$(B)/bin/oshrun -n 4 $(B)/examples/hello

lint: ## clang-format, clang-tidy, checkpatch, shellcheck, flake8, mypy, and sparse on the module
	$(Q)scripts/deps.sh check
	$(Q)scripts/lint.sh
	$(Q)$(MAKE) lint-kmod

test: ## build and run the tests alone; SUITES= and ONLY= choose some
	$(Q)$(MAKE) $(PARALLEL) WERROR=1 test-programs
	$(Q)$(if $(filter selftests/torch/%,$(SUITES)),$(MAKE) WERROR=1 wheel,:)
	$(Q)BUILD='$(abspath $(B))' BESIDE='$(BESIDE)' selftests/run.sh $(SUITES)

check: lint ## install what is missing, then run lint and the tests, guests included
	$(Q)$(MAKE) test

check-full: lint ## the same, and the slow suites
	$(Q)scripts/deps.sh full
	$(Q)$(MAKE) test SUITES='$(SUITES) $(FULL_SUITES)'
