#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
set -euo pipefail

usage() {
	cat <<'END'
Usage: run.sh [--kernel SERIES] [--timeout SECONDS] [--memory MiB] -- COMMAND...

Runs COMMAND as root, from the source tree, in a QEMU guest with the module loaded.
The guest sees this machine's files, and what it writes to them is thrown away.

  --kernel   one that kernel.sh lists (default: the newest); or debug, which has KASAN,
             lockdep and kmemleak; or arm64, which has DMA channels and runs arm64 programs;
             or a Debian suite, such as bullseye or trixie-backports
  --timeout  for boot and command together (default: 600)
  --memory   of all NUMA nodes together (default: 4096)

In the guest, `as-user alice COMMAND...` runs as an ordinary user in the group shmem.
bob is another; nobody is not in the group. BUILD, SLOW, ONLY and MODULE are exported,
and SEED and OPERATIONS if they are set.

The status is COMMAND's; or 124 after a timeout; or 125 if the guest did not start, the
kernel reported a bug or a leak, pages stayed pinned or the module could not be unloaded.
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
	command -v "${QEMU[0]}" >/dev/null || die "${QEMU[0]} is missing: install $QEMU_PACKAGE"
	command -v cpio >/dev/null || die "cpio is missing: install cpio"
}

# share TAG FOLDER [OPTION]: the guest can mount it as TAG.
share() {
	machine+=(
		-fsdev "local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap${3:+,$3}"
		-device "virtio-9p-$TRANSPORT,fsdev=$1,mount_tag=$1"
	)
}

# Stock kernels get the checking that they have, which KASAN would only repeat.
choose_checking() {
	if [[ $series == debug ]]; then
		checking=kasan_multi_shot
		slowness=$((slowness * 3))
	else
		checking=slub_debug=FZP
	fi
	SLOW=${SLOW:-$slowness}
}

make_initramfs() {
	local root=$work/initramfs
	mkdir -p "$root/bin"
	cp "$busybox" "$root/bin/busybox"
	cp -r "$kernel/boot-modules" "$root"
	cp "$SRC/selftests/vm/guest/init.sh" "$root/init"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs.cpio"
}

# The one folder that the guest can write: it reads "start" and fills in the rest.
make_exchange() {
	local name
	mkdir "$work/exchange"
	touch "$work"/{console,stdout,stderr} "$work/exchange"/{status,faults}
	{
		printf 'export SRC=%q BUILD=%q MODULE=%q SLOW=%q ONLY=%q\n' \
			"$SRC" "$BUILD" "$module" "$SLOW" "${ONLY-}"
		for name in SEED OPERATIONS; do
			[[ -z ${!name-} ]] || printf 'export %s=%q\n' "$name" "${!name}"
		done
		printf 'export SHMEMDEV_TUNING=off STREAMS=%q MODULE_OPTIONS=%q\n' "$STREAMS" "$MODULE_OPTIONS"
		echo ': >/dev/exchange/begun'
		printf '%q ' exec "$SRC/selftests/vm/guest/main.sh" "${command[@]}"
	} >"$work/exchange/start"
}

start_guest() {
	local options="console=$CONSOLE loglevel=5 panic=-1 mitigations=off $checking"

	# A starved emulator misses timer checks and stalls, which is not the kernel's fault.
	options+=' no_timer_check nosoftlockup tsc=reliable rcupdate.rcu_cpu_stall_suppress=1'
	options+=' cryptomgr.notests'
	(cd "$work" && exec timeout -k 5 "$limit" "${QEMU[@]}" "${machine[@]}" \
		-kernel "$kernel/vmlinuz" -initrd initramfs.cpio -append "$options" \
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

# The kernel patches its own code behind a passing breakpoint, and an emulated CPU can go on seeing
# that. Before the guest's first script has begun, nothing of ours can be at fault.
met_stale_breakpoint() {
	[[ ! -e $work/exchange/begun ]] && grep -aq ' int3: 0000 ' "$work/console"
}

# The first report is the cause, and the others often only follow from it.
console_excerpt() {
	awk -v report="$REPORT" '$0 ~ report { seen = 1 } seen && count++ < 300; END { exit !seen }' \
		"$work/console" || tail -n 100 "$work/console"
}

show_logs() {
	{
		console_excerpt | tr -d '\r' | sed 's/^/console: /'
		sed 's/^/qemu: /' "$work/qemu.log"
	} >&2
}

judge() {
	local faults=$work/exchange/faults

	grep -aE "$REPORT" "$work/console" | grep -aFv -m 10 "$HARMLESS" | tr -d '\r' |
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

REPORT='^[[][ 0-9.]+] (WARNING:|BUG[: ]|kernel BUG|Oops|Internal error|general protection'
REPORT+='|Kernel panic|UBSAN:|DMA-API:|kmemleak:)'
# An injected failure can hit kmemleak's own allocation, and it then scans the whole object.
HARMLESS='kmemleak: Cannot allocate a scan area'
SRC=$(cd "$(dirname "$0")/../.." && pwd -P)
BUILD=$(realpath -m "${BUILD:-$SRC/build}")

parse_options "$@"
if [[ $series == arm64 ]]; then
	# shellcheck source=selftests/vm/versal.sh
	. "$SRC/selftests/vm/versal.sh"
else
	# shellcheck source=selftests/vm/pc.sh
	. "$SRC/selftests/vm/pc.sh"
fi
check_tools
[[ $series ]] || series=$("$SRC/selftests/vm/kernel.sh" | tail -n 1) || exit 125
kernel=$("$SRC/selftests/vm/kernel.sh" "$series") || exit 125
# gcov derives most counts from others, so one lost update could make an unused line look used.
profiling=()
[[ $series != debug ]] || profiling=(GCOV_PROFILE=y KCFLAGS=-fprofile-update=atomic)
module=$("$SRC/kmod/build.sh" "$kernel/build" "$BUILD/kmod" "${profiling[@]}") || exit 125

guest=
work=$(mktemp -d)
trap clean_up EXIT
describe_machine
choose_checking
make_initramfs
make_exchange
share host / readonly=on
share exchange exchange
start_guest
follow_guest
if met_stale_breakpoint; then
	echo "vm: the kernel met a stale breakpoint as it booted; booting once more" >&2
	: >"$work/console"
	start_guest
	follow_guest
fi
judge
