# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are run.sh's
# Sourced by run.sh: a Xilinx Versal board, with two arm64 CPUs and eight memcpy channels.

QEMU=(qemu-system-aarch64 -nodefaults -display none -no-reboot)
QEMU_PACKAGE=qemu-system-arm
TRANSPORT=device
CONSOLE=ttyAMA0
# The board has one serial port too few.
STREAMS='hvc0 hvc1'
MODULE_OPTIONS=dma_channels=8

describe_machine() {
	busybox=$kernel/root/usr/bin/busybox
	slowness=10
	machine=(
		-M xlnx-versal-virt -accel 'tcg,thread=multi' -m "$memory"
		-serial file:console -device virtio-serial-device
		-chardev 'file,id=stdout,path=stdout' -device 'virtconsole,chardev=stdout'
		-chardev 'file,id=stderr,path=stderr' -device 'virtconsole,chardev=stderr'
	)
	share programs "$kernel/root" readonly=on
}
