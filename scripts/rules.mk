# SPDX-License-Identifier: MIT
# Releases. The packages are built from the tarball, so that nothing is written outside $(B).

RELEASE := shmemdev-$(VERSION)

.PHONY: dist deb
dist: ## the source, as build/shmemdev-VERSION.tar.gz
	$(call say,TAR,$(B)/$(RELEASE).tar.gz)
	@mkdir -p $(B)
	$(Q)scripts/dist.sh $(RELEASE) $(B) >$(B)/$(RELEASE).part
	$(Q)mv $(B)/$(RELEASE).part $(B)/$(RELEASE).tar.gz

# The variables given to this make are not meant for the one that debian/rules starts.
deb: dist ## install what is missing, and build Debian packages into build/deb
	$(Q)scripts/deps.sh deb
	$(Q)rm -rf $(B)/deb && mkdir $(B)/deb && tar -xf $(B)/$(RELEASE).tar.gz -C $(B)/deb
	$(Q)cd $(B)/deb/$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL -u B -u DESTDIR -u WERROR \
		dpkg-buildpackage --no-sign
	$(Q)rm -r $(B)/deb/$(RELEASE)
