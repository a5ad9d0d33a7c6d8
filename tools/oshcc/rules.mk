# SPDX-License-Identifier: MIT

WRAPPERS := $(B)/bin/oshcc $(B)/bin/oshc++ $(B)/bin/oshfort
LANGUAGE_oshcc := C
LANGUAGE_oshc++ := C++
LANGUAGE_oshfort := Fortran
# A folder that has only our names, so that oshcc can put it before all of the user's
FIRST := include/shmemdev/first
FIRST_HEADERS := $(addprefix $(FIRST)/,shmem.h shmemx.h pshmem.h mpp/shmem.h mpp/shmemx.h mpp/pshmem.h)
FIRST_FILES := $(FIRST_HEADERS) $(FIRST)/shmem.fh $(FIRST)/mpp/shmem.fh

$(addprefix $(B)/,$(FIRST_HEADERS)): $(B)/$(FIRST)/%:
	@mkdir -p $(@D)
	$(Q)echo '#include "$(if $(filter mpp/%,$*),../)../../$*"' >$@

$(WRAPPERS): tools/oshcc/oshcc.sh Makefile | $(addprefix $(B)/,$(FIRST_FILES))
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)sed 's/@LANGUAGE@/$(LANGUAGE_$(@F))/; s/@VERSION@/$(VERSION)/' $< >$@
	$(Q)chmod 755 $@

$(B)/bin/oshcxx: | $(B)/bin/oshc++
	$(Q)ln -sf oshc++ $@

.PHONY: install-oshcc
all: $(WRAPPERS) $(B)/bin/oshcxx
install: install-oshcc
install-oshcc: $(WRAPPERS)
	$(Q)install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $^
	$(Q)for file in $(FIRST_FILES); do \
		install -D -m 644 $(B)/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	$(Q)ln -sf oshc++ "$(DESTDIR)$(PREFIX)/bin/oshcxx"
	$(Q)install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" tools/oshcc/oshcc.1
	$(Q)ln -sf oshcc.1 "$(DESTDIR)$(PREFIX)/share/man/man1/oshc++.1"
	$(Q)ln -sf oshcc.1 "$(DESTDIR)$(PREFIX)/share/man/man1/oshcxx.1"
	$(Q)ln -sf oshcc.1 "$(DESTDIR)$(PREFIX)/share/man/man1/oshfort.1"
