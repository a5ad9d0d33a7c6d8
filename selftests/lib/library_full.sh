#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The user cases on /dev/shmem0 that are too slow or too large for every run.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"

export BUILD

in_guest() {
	"$SRC/selftests/vm/run.sh" --memory "$1" -- env SHMEMDEV_BACKEND=device \
		"$BUILD/bin/oshrun" -n 2 "${@:2}"
}

huge_transfer() {
	(($(awk '/^MemAvailable/ { print $2 }' /proc/meminfo) > 16 << 20)) ||
		skip "it needs 16 GiB of free memory"
	in_guest 14336 "$PROGRAMS/memory" huge
}

check "one transfer above 2 GiB, at an offset above 4 GiB (device)" huge_transfer
check "linking: valgrind (device)" in_guest 4096 valgrind -q --error-exitcode=9 \
	"$PROGRAMS/process" exchange
check "linking: gdb (device)" in_guest 4096 gdb -q -nx -batch -return-child-result -ex run \
	--args "$PROGRAMS/process" exchange
finish
