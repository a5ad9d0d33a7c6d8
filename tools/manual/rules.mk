# SPDX-License-Identifier: MIT
# The manual pages of the routines, and the installed documents. Making the pages needs Python 3.6.

MANUAL := $(B)/share/man
MANUAL_PYTHON ?= python3
DOCUMENTS = $(DESTDIR)$(PREFIX)/share/doc/shmemdev

$(MANUAL)/man7/shmemdev.7: $(wildcard tools/manual/*.py libshmemdev/include/*.*h \
		libshmemdev/include/*/*.h) libshmemdev/fortran/fortran.h Makefile debian/changelog
	$(call say,MAN,$(MANUAL))
	$(Q)rm -rf $(MANUAL)
	$(Q)$(MANUAL_PYTHON) -B tools/manual/pages.py $(MANUAL) $(VERSION) $(CC)

.PHONY: install-manual install-documents no-manual
# tar, as install cannot copy links, and cp would keep the builder's umask.
install-manual: $(MANUAL)/man7/shmemdev.7
	$(Q)install -d "$(DESTDIR)$(PREFIX)/share/man/man3" "$(DESTDIR)$(PREFIX)/share/man/man7"
	$(Q)(cd $(MANUAL) && find man3 man7 ! -type d | tar -c -T - --mode 644) | \
		tar -xp --no-same-owner -C "$(DESTDIR)$(PREFIX)/share/man"

# A link into the source tree becomes plain text, as that tree may be gone.
install: install-documents
install-documents:
	$(Q)install -D -m 644 -t "$(DOCUMENTS)" README.md CHANGELOG.md
	$(Q)for folder in docs examples LICENSES; do \
		install -D -m 644 -t "$(DOCUMENTS)/$$folder" $$folder/* || exit; done
	$(Q)rm "$(DOCUMENTS)/examples/rules.mk"
	$(Q)sed -i -E 's,\[([^]]*)\]\((\.\./(kmod|libshmemdev|tools|uapi)/|[./]*CONTRIBUTING|LICENSES)[^)]*\),\1,g' \
		"$(DOCUMENTS)"/*.md "$(DOCUMENTS)"/docs/*.md

no-manual:
	@echo "The routines' manual pages are left out: they need python3 (scripts/deps.sh build)"

ifeq ($(shell command -v $(MANUAL_PYTHON)),)
all: no-manual
else
all: $(MANUAL)/man7/shmemdev.7
install: install-manual
endif
