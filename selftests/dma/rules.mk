# SPDX-License-Identifier: MIT

.PHONY: dma-provider
test-programs: dma-provider

dma-provider:
	$(Q)set -e; [ "$$(uname -m)" = x86_64 ] || exit 0; \
	kernels=$$(selftests/vm/kernel.sh); for kernel in $$kernels; do \
		folder=$$(selftests/vm/kernel.sh $$kernel); \
		selftests/dma/build.sh "$$folder/build" '$(B)/kmod'; \
		selftests/dma/build.sh "$$folder/build" '$(B)/kmod' selftests/dmabuf/importer; \
	done
