# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are run.sh's
# Sourced by run.sh: a PC with two NUMA nodes of one CPU each.

QEMU=(qemu-system-x86_64 -nodefaults -display none -no-reboot)
QEMU_PACKAGE=qemu-system-x86
TRANSPORT=pci
CONSOLE=ttyS0
STREAMS='ttyS1 ttyS2'
MODULE_OPTIONS=

# Under some hypervisors /dev/kvm opens and the guest then hangs, so try it: a kernel with no
# root file system panics at once, which ends QEMU.
kvm_works() {
	[[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo &&
		timeout -k 1 10 "${QEMU[@]}" -accel kvm -cpu host -m 512 -kernel "$kernel/vmlinuz" \
			-append 'console=ttyS0 quiet panic=-1' \
			-serial "file:$work/probe" &>/dev/null &&
		grep -q 'Unable to mount root' "$work/probe"
}

describe_machine() {
	local half=$((memory / 2))

	busybox=$(command -v busybox) || die "busybox is missing: install busybox-static"
	! ldd "$busybox" &>/dev/null || die "busybox is linked dynamically: install busybox-static"
	if kvm_works; then
		machine=(-accel kvm -cpu host)
		slowness=2
	else
		# Emulated, five-level paging and byte-wise "rep movsb" only cost time.
		machine=(-accel 'tcg,thread=multi' -cpu 'max,la57=off,erms=off,fsrm=off')
		slowness=10
	fi
	# The default board computes its interrupt routing in an ACPI loop, which under KASAN takes
	# half a minute for each device.
	[[ $series != debug ]] || machine+=(-machine 'q35,sata=off,smbus=off')
	machine+=(
		-smp '2,sockets=2' -m $((2 * half))
		-object "memory-backend-ram,id=ram0,size=${half}M" -numa 'node,cpus=0,memdev=ram0'
		-object "memory-backend-ram,id=ram1,size=${half}M" -numa 'node,cpus=1,memdev=ram1'
		-serial file:console -serial file:stdout -serial file:stderr
	)
}
