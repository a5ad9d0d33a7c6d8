# SPDX-License-Identifier: MIT
# With no Fortran compiler nothing is built, and the suite skips what needs one.

FORTRAN_TESTS := $(patsubst %.F90,$(B)/%,$(wildcard selftests/fortran/*.F90))

GFORTRAN ?= $(shell command -v gfortran)

test-programs: $(if $(GFORTRAN),$(FORTRAN_TESTS))

# Each program has its own folder for the modules that it defines.
$(FORTRAN_TESTS): $(B)/%: %.F90 selftests/fortran/check.fh $(LIBRARY) $(B)/bin/oshfort
	$(call say,OSHFC,$<)
	@mkdir -p $@.modules
	$(Q)SHMEMDEV_FC=gfortran $(B)/bin/oshfort -g -w -ffree-line-length-none -J $@.modules \
		$(LDFLAGS) -o $@ $<
