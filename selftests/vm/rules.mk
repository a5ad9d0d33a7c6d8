# SPDX-License-Identifier: MIT

.PHONY: vm-demo lint-kmod

vm-demo: all examples ## run an example through /dev/shmem0 in a guest, on each kernel
	$(Q)set -e; kernels=$$(selftests/vm/kernel.sh); for kernel in $$kernels; do \
		echo "Linux $$kernel, in a guest:"; \
		BUILD='$(B)' selftests/vm/run.sh --kernel $$kernel -- as-user alice \
			env SHMEMDEV_BACKEND=device '$(B)/bin/oshrun' -n 4 '$(B)/examples/hello'; \
	done

lint-kmod:
	$(Q)set -e; kernels=$$(selftests/vm/kernel.sh); for kernel in $$kernels; do \
		folder=$$(selftests/vm/kernel.sh $$kernel); \
		kmod/build.sh "$$folder/build" '$(B)/lint-kmod' W=1 KCFLAGS=-Werror \
			C=1 CF=-Wsparse-error >/dev/null; \
	done
