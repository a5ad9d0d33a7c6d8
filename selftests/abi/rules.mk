# SPDX-License-Identifier: MIT

.PHONY: abi-update
abi-update: $(LIBRARY) ## add new symbols, constants, layouts and JSON keys to the record of the ABI
	$(Q)selftests/abi/describe.sh $(B)/lib/$(LIB_SONAME) libshmemdev/include uapi tools \
		>$(B)/abi.txt
	$(Q)selftests/abi/compare.sh add selftests/abi/recorded.txt $(B)/abi.txt
