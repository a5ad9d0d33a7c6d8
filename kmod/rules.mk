# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module: ## build/kmod/<release>/shmemdev.ko, for KDIR= or the running kernel
	$(Q)kmod/build.sh '$(KDIR)' '$(B)/kmod' $(if $(V),V=1) >/dev/null
