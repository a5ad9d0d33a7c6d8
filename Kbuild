# SPDX-License-Identifier: GPL-2.0

obj-m := shmemdev.o
shmemdev-y := $(addprefix kmod/,channel.o claim.o cpu.o desc.o dma.o engine.o event.o heap.o \
	inbox.o ioctl.o job.o main.o netlink.o netlink_device.o netlink_event.o netlink_job.o pe.o \
	pin.o region.o ring.o span.o stats.o trace.o transfer.o watchdog.o worker.o)
shmemdev-$(CONFIG_DMA_SHARED_BUFFER) += kmod/dmabuf.o

version := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
ccflags-y := -I$(src)/uapi -I$(src)/kmod -I$(obj)/kmod -DSHMEMDEV_VERSION='$(version)'

# Vendor kernels backport, so a version number says little. kmod/probes.h defines HAVE_NAME
# for each kmod/probes/name.c that compiles against this kernel.
probes := $(sort $(wildcard $(src)/kmod/probes/*.c))

quiet_cmd_probe = PROBE   $@
      cmd_probe = for probe in $(probes); do \
	if $(CC) $(filter-out -Wp$(comma)-MMD%,$(c_flags)) -fsyntax-only $$probe 2>/dev/null; then \
		echo "$(pound)define HAVE_$$(basename $$probe .c | tr a-z A-Z)"; \
	fi; \
done >$@

$(obj)/kmod/probes.h: $(probes) FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(shmemdev-y)): $(obj)/kmod/probes.h
targets += kmod/probes.h
