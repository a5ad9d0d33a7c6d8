# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module
module: ## build/kmod/<release>/shmemdev.ko, for KDIR= or the running kernel
	$(Q)kmod/build.sh '$(KDIR)' '$(B)/kmod' $(if $(V),V=1) >/dev/null

.PHONY: dkms-install dkms-uninstall
dkms-install: ## as root: the module through DKMS, its udev rule and the group shmem
	$(Q)kmod/dkms.sh install

dkms-uninstall: ## as root: remove that module from every kernel, with its source and rule
	$(Q)kmod/dkms.sh uninstall
