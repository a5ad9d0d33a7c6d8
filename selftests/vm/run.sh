#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
set -euo pipefail

usage() {
	cat <<'END'
Usage: run.sh [--kernel SERIES] [--timeout SECONDS] [--memory MiB] -- COMMAND...

Runs COMMAND as root, from the source tree, in a QEMU guest with the module loaded.
The guest sees this machine's files, and what it writes to them is thrown away.

  --kernel   one that kernel.sh lists (default: the newest)
  --timeout  for boot and command together (default: 600)
  --memory   shared between the two NUMA nodes (default: 4096)

In the guest, `as-user alice COMMAND...` runs as an ordinary user in the group shmem.
bob is another; nobody is not in the group. BUILD, SLOW, ONLY and MODULE are exported.

The status is COMMAND's; or 124 after a timeout; or 125 if the guest did not start, the
kernel reported a bug, pages stayed pinned or the module could not be unloaded.
END
}

die() {
	echo "vm: $*" >&2
	exit 125
}

parse_options() {
	series='' limit=600 memory=4096
	while (($#)); do
		case $1 in
		--kernel) series=${2-} ;;
		--timeout) limit=${2-} ;;
		--memory) memory=${2-} ;;
		--help) usage && exit ;;
		--) shift && break ;;
		*) die "unknown option $1; see --help" ;;
		esac
		shift 2 || die "$1 needs a value"
	done
	command=("$@")
	(($#)) || die "no command; see --help"
	[[ $limit =~ ^[1-9][0-9]*$ ]] || die "--timeout $limit is not a number of seconds"
	[[ $memory =~ ^[1-9][0-9]*$ ]] || die "--memory $memory is not a number of MiB"
}

check_tools() {
	local tool
	for tool in qemu-system-x86_64:qemu-system-x86 busybox:busybox-static cpio:cpio; do
		command -v "${tool%:*}" >/dev/null ||
			die "${tool%:*} is missing: install ${tool#*:}"
	done
	if ldd "$(command -v busybox)" &>/dev/null; then
		die "busybox is linked dynamically: install busybox-static"
	fi
}

# Under some hypervisors /dev/kvm opens and the guest then hangs, so try it: a kernel with no
# root file system panics at once, which ends QEMU.
kvm_works() {
	[[ -r /dev/kvm && -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo &&
		timeout -k 1 10 "${QEMU[@]}" -accel kvm -cpu host -m 512 -kernel "$kernel/vmlinuz" \
			-append 'console=ttyS0 quiet panic=-1' \
			-serial "file:$work/probe" &>/dev/null &&
		grep -q 'Unable to mount root' "$work/probe"
}

choose_accelerator() {
	if kvm_works; then
		accelerator=(-accel kvm -cpu host)
		SLOW=${SLOW:-2}
	else
		# Emulated, five-level paging and byte-wise "rep movsb" only cost time.
		accelerator=(-accel 'tcg,thread=multi' -cpu 'max,la57=off,erms=off,fsrm=off')
		SLOW=${SLOW:-10}
	fi
}

make_initramfs() {
	local root=$work/initramfs
	mkdir -p "$root/bin"
	cp "$(command -v busybox)" "$root/bin/busybox"
	cp -r "$kernel/boot-modules" "$root"
	cp "$SRC/selftests/vm/guest/init.sh" "$root/init"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs.cpio"
}

# The one folder that the guest can write: it reads "start" and fills in the rest.
make_exchange() {
	mkdir "$work/exchange"
	touch "$work"/{console,stdout,stderr} "$work/exchange"/{status,faults}
	{
		printf 'export SRC=%q BUILD=%q MODULE=%q SLOW=%q ONLY=%q\n' \
			"$SRC" "$BUILD" "$module" "$SLOW" "${ONLY-}"
		printf '%q ' exec "$SRC/selftests/vm/guest/main.sh" "${command[@]}"
	} >"$work/exchange/start"
}

start_guest() {
	local half=$((memory / 2)) share=local,security_model=none,multidevs=remap
	local options='console=ttyS0 loglevel=5 panic=-1 mitigations=off slub_debug=FZP'

	# A starved emulator misses timer checks and stalls, which is not the kernel's fault.
	options+=' no_timer_check nosoftlockup tsc=reliable rcupdate.rcu_cpu_stall_suppress=1'
	options+=' cryptomgr.notests'
	(cd "$work" && exec timeout -k 5 "$limit" "${QEMU[@]}" "${accelerator[@]}" \
		-smp 2,sockets=2 -m $((2 * half)) \
		-object "memory-backend-ram,id=ram0,size=${half}M" -numa node,cpus=0,memdev=ram0 \
		-object "memory-backend-ram,id=ram1,size=${half}M" -numa node,cpus=1,memdev=ram1 \
		-virtfs "$share,mount_tag=host,path=/,readonly=on" \
		-virtfs "$share,mount_tag=exchange,path=exchange" \
		-kernel "$kernel/vmlinuz" -initrd initramfs.cpio -append "$options" \
		-serial file:console -serial file:stdout -serial file:stderr \
		</dev/null &>qemu.log) &
	guest=$!
}

follow_guest() {
	tail -c +1 -s 0.1 -f --pid "$guest" "$work/stdout" &
	tail -c +1 -s 0.1 -f --pid "$guest" "$work/stderr" >&2 &
	qemu_status=0
	wait "$guest" || qemu_status=$?
	guest=
	wait
}

show_logs() {
	{
		tail -n 100 "$work/console" | tr -d '\r' | sed 's/^/console: /'
		sed 's/^/qemu: /' "$work/qemu.log"
	} >&2
}

judge() {
	local bug='WARNING:|BUG[: ]|kernel BUG|Oops|general protection|Kernel panic|UBSAN:'
	local faults=$work/exchange/faults

	grep -aE -m 5 "^\[[ 0-9.]+\] ($bug)" "$work/console" | tr -d '\r' |
		sed 's/^/the kernel reported: /' >>"$faults" || true
	if ((qemu_status == 124 || qemu_status == 137)); then
		show_logs
		sed 's/^/vm: /' "$faults" >&2
		echo "vm: timed out after $limit s" >&2
		exit 124
	fi
	[[ -s $work/exchange/status ]] || echo "the guest did not run to its end" >>"$faults"
	if [[ -s $faults ]]; then
		show_logs
		sed 's/^/vm: /' "$faults" >&2
		exit 125
	fi
	exit "$(<"$work/exchange/status")"
}

# shellcheck disable=SC2317 # a trap calls it
clean_up() {
	[[ -z $guest ]] || kill "$guest" 2>/dev/null || true
	wait
	rm -rf "$work"
}

QEMU=(qemu-system-x86_64 -nodefaults -display none -no-reboot)
SRC=$(cd "$(dirname "$0")/../.." && pwd -P)
BUILD=$(realpath -m "${BUILD:-$SRC/build}")

parse_options "$@"
check_tools
[[ $series ]] || series=$("$SRC/selftests/vm/kernel.sh" | tail -n 1) || exit 125
kernel=$("$SRC/selftests/vm/kernel.sh" "$series") || exit 125
module=$("$SRC/kmod/build.sh" "$kernel/build" "$BUILD/kmod") || exit 125

guest=
work=$(mktemp -d)
trap clean_up EXIT
choose_accelerator
make_initramfs
make_exchange
start_guest
follow_guest
judge
