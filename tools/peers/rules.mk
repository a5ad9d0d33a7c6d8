# SPDX-License-Identifier: MIT
# The names of other OpenSHMEM libraries, in the build folder and in the prefix.

$(B)/lib/pkgconfig/shmemdev-peer.pc: tools/peers/shmemdev-peer.pc tools/peers/link.sh \
		| $(LIBRARY) $(B)/bin/oshcc $(B)/bin/oshc++ $(B)/bin/oshfort $(B)/bin/oshrun
	$(Q)cp $< $@
	$(Q)tools/peers/link.sh '' '$(abspath $(B))'

.PHONY: install-peers
all: $(B)/lib/pkgconfig/shmemdev-peer.pc
install: install-peers
install-peers: install-library install-plugins install-oshcc install-oshrun
	$(Q)install -m 644 -t "$(DESTDIR)$(PREFIX)/lib/pkgconfig" tools/peers/shmemdev-peer.pc
	$(Q)tools/peers/link.sh "$(DESTDIR)" "$(PREFIX)"
