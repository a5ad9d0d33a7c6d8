#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library on /dev/shmem0: the user cases again, and what only the device can show.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=selftests/lib/hang_cases.sh
. "$SRC/selftests/lib/hang_cases.sh"
export SHMEMDEV_BACKEND=device
chmod 755 "$TMP"

pinned_pages() {
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { print n }' < <(cat /proc/sys/vm/stat_refresh /proc/vmstat)
}

pins_are() {
	(($(pinned_pages) == $1))
}

both_hold() {
	(($(wc -l <"$TMP/held") == 2))
}

# hold BYTES: as an ordinary user, starts 2 PEs that allocate BYTES each and stay
hold() {
	: >"$TMP/held"
	as-user alice oshrun -n 2 "$PROGRAMS/memory" hold "$1" >"$TMP/held" &
	launcher=$!
	trap 'kill -9 "$launcher" 2>/dev/null || :' EXIT
	eventually both_hold
	expect_equal "$(cut -d ' ' -f 3 "$TMP/held" | uniq)" device
}

kill_every_pe() {
	# shellcheck disable=SC2046
	kill -9 $(cut -d ' ' -f 1 "$TMP/held") 2>/dev/null || :
	wait "$launcher" || :
}

# pins MEMLOCK_KIB BYTES PINNED_BYTES
pins() {
	local before
	before=$(pinned_pages)
	ulimit -l "$1"
	hold "$2"
	expect_equal $(($(pinned_pages) - before)) $(($3 / 4096))
	kill_every_pe
	eventually pins_are "$before"
}

# placement NODE_OF_PE_0 NODE_OF_PE_1
placement() {
	local pid address pe nodes=("$@")
	hold $((16 << 20))
	while read -r pid address _ pe; do
		expect_equal "$(awk -v start="$address-" 'index($0, start) == 1 { here = 1 }
			here && /^ShmemPmdMapped/ { print $2; exit }' "/proc/$pid/smaps")" 16384
		expect_equal "$(grep "^$address " "/proc/$pid/numa_maps" | grep -o 'N[0-9]*=[0-9]*')" \
			"N${nodes[pe]}=4096"
	done <"$TMP/held"
	kill_every_pe
}

asked_node() {
	SHMEMDEV_HEAP_NODE=1 placement 1 1
}

info() {
	ulimit -l 8192
	SHMEM_INFO=1 succeeds as-user alice oshrun -n 2 "$PROGRAMS/memory" allocate 1000
	expect_err 'backend: device \(/dev/shmem0\)'
	expect_err '4 MiB in huge pages, 4 MiB pinned'
	SHMEM_INFO=1 succeeds as-user alice oshrun -n 2 "$PROGRAMS/memory" allocate 20000000
	expect_err 'pinning: not granted: .*RLIMIT_MEMLOCK \(8 MiB\); raise ulimit -l'
}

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

check "default memlock: pins rise with allocation, and go after kill -9" \
	pins 8192 $((3 << 20)) $((8 << 20))
check "default memlock: a larger job runs unpinned" pins 8192 $((32 << 20)) 0
check "raised memlock: pins rise with allocation, and go after kill -9" \
	pins 262144 $((32 << 20)) $((64 << 20))
check "the heap is PMD-mapped on its owner's node" placement 0 1
check "the heap is PMD-mapped on the node asked for" asked_node
check "SHMEM_INFO says what the job got" info
check "a user outside the group is told so, or runs on memfd" outside_the_group
check "PEs in their own PID and IPC namespaces" separate_namespaces
check "a cgroup too small gives NULL everywhere (device)" small_cgroup device
check "a cgroup too small gives NULL everywhere (memfd)" small_cgroup memfd
user_cases
variant_cases
hang_cases
finish
