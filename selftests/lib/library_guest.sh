#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library on /dev/shmem0: the user cases again, and what only the device can show.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=selftests/lib/hang_cases.sh
. "$SRC/selftests/lib/hang_cases.sh"
export SHMEMDEV_BACKEND=device
chmod 755 "$TMP"

outside_the_group() {
	fails_with 'cannot open /dev/shmem0: Permission denied; .*group shmem' \
		as-user nobody oshrun -n 2 "$PROGRAMS/process" exchange
	SHMEMDEV_BACKEND=auto SHMEM_INFO=1 succeeds as-user nobody \
		oshrun -n 2 "$PROGRAMS/process" exchange
	expect_err 'backend: memfd, since /dev/shmem0 cannot be used: Permission denied'
}

separate_namespaces() {
	succeeds oshrun -n 2 unshare --pid --ipc --fork "$PROGRAMS/process" exchange
}

small_cgroup() {
	local group=/sys/fs/cgroup/small-$1
	mkdir "$group" "$group/inner"
	echo 100M >"$group/memory.max"
	echo "$BASHPID" >"$group/inner/cgroup.procs"
	SHMEMDEV_BACKEND=$1 job 2 memory refuse 80000000
	expect_err "cannot allocate 80000000 bytes.*the cgroup's memory.max.*raise"
	expect_equal "$(wc -l <"$TMP/err")" 1
	SHMEMDEV_BACKEND=$1 job 2 memory allocate 20000000
}

check "a user outside the group is told so, or runs on memfd" outside_the_group
check "PEs in their own PID and IPC namespaces" separate_namespaces
check "a cgroup too small gives NULL everywhere (device)" small_cgroup device
check "a cgroup too small gives NULL everywhere (memfd)" small_cgroup memfd
user_cases
variant_cases
hang_cases
finish
