# SPDX-License-Identifier: MIT

.PHONY: abi-update
abi-update: $(LIBRARY) ## add new symbols, constants and layouts to the record of the ABI
	$(Q)selftests/abi/describe.sh $(B)/lib/$(LIB_SONAME) libshmemdev/include uapi >$(B)/abi.txt
	$(Q)selftests/abi/compare.sh add selftests/abi/recorded.txt $(B)/abi.txt
