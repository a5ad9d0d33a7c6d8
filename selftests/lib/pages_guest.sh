#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The pages of a heap on /dev/shmem0: where they are, what is pinned, and what the library says of it.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"
export SHMEMDEV_BACKEND=device
chmod 755 "$TMP"

pinned_pages() {
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { print n }' < <(cat /proc/sys/vm/stat_refresh /proc/vmstat)
}

pins_are() {
	(($(pinned_pages) == $1))
}

all_hold() {
	(($(wc -l <"$TMP/held") == $1))
}

# hold BYTES [PES]: as an ordinary user, starts PEs that allocate BYTES each and stay
hold() {
	: >"$TMP/held"
	as-user alice oshrun -n "${2:-2}" "$PROGRAMS/memory" hold "$1" >"$TMP/held" &
	launcher=$!
	trap 'kill -9 "$launcher" 2>/dev/null || :' EXIT
	eventually all_hold "${2:-2}"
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

asked_to_pin() {
	SHMEMDEV_PIN=$1 pins "${@:2}"
}

beside_io_uring() {
	ulimit -l 8192
	run "$PROGRAMS/uring" 4096
	! grep -q 'not implemented' "$TMP/err" || skip "this kernel has no io_uring"
	hold 8 4
	succeeds as-user alice "$PROGRAMS/uring" $((7 << 20))
	kill_every_pe
	SHMEMDEV_PIN=on hold 8 4
	fails_with 'io_uring: Cannot allocate memory' as-user alice "$PROGRAMS/uring" $((7 << 20))
	kill_every_pe
}

# RDMA refuses a registration that would take VmPin past the limit.
room_for_rdma() {
	local pid
	ulimit -l 65536
	hold $((40 << 20)) 1
	read -r pid _ <"$TMP/held"
	expect_equal "$(awk '/^VmPin/ { print $2 }' "/proc/$pid/status")" 0
	kill_every_pe
}

# allocates MEMLOCK_KIB BYTES [WRAPPER...]
allocates() {
	(ulimit -l "$1" && succeeds as-user alice "${@:3}" oshrun -n 2 "$PROGRAMS/memory" allocate "$2")
}

info() {
	export SHMEM_INFO=1
	allocates 8192 1000
	expect_err 'backend: device \(/dev/shmem0\)'
	expect_err 'pinning: not granted: a job leaves all of RLIMIT_MEMLOCK \(8 MiB\).*SHMEMDEV_PIN=on'
	expect_err 'huge pages, 0 B pinned'
	allocates 262144 1000
	expect_err 'pinning: granted, up to 32 MiB on each PE'
	expect_err 'huge pages, 4 MiB pinned'
	allocates 262144 $((33 << 20))
	expect_err 'pinning: not granted: a job leaves three quarters of RLIMIT_MEMLOCK \(256 MiB\)'
	SHMEMDEV_PIN=off allocates 262144 1000
	expect_err 'pinning: not granted: SHMEMDEV_PIN is off'
}

root_of_a_container() {
	ulimit -l 8192
	SHMEM_INFO=1 succeeds oshrun -n 1 "$PROGRAMS/memory" allocate 20000000
	expect_err '20 MiB pinned'
	SHMEM_INFO=1 allocates 8192 1000 unshare -r
	expect_err 'huge pages, 0 B pinned'
}

cannot_pin() {
	allocates 8192 20000000
	[[ ! -s $TMP/err ]] || fail "the library has spoken"
	SHMEMDEV_PIN=on allocates 8192 20000000
	expect_err 'SHMEMDEV_PIN=on: the heap is not pinned: .*RLIMIT_MEMLOCK \(8 MiB\); raise ulimit -l'
}

huge_pages() {
	export SHMEM_INFO=1
	allocates 8192 $((16 << 20))
	expect_err 'huge pages: granted \(2 MiB\)'
	expect_err 'hold 32 MiB of memory: 32 MiB in huge pages'
	! grep 'huge pages: not granted' "$TMP/err" || fail "it says both"
	allocates 8192 $((4 << 20)) "$PROGRAMS/memory" without-huge-pages
	expect_err 'huge pages: not granted'
	expect_err 'hold 8 MiB of memory: 0 B in huge pages'
}

first_touch() {
	local pid
	export SHMEMDEV_POPULATE=0
	pins 262144 $((16 << 20)) 0
	hold $((512 << 20))
	read -r pid _ <"$TMP/held"
	(($(awk '/^RssShmem/ { print $2 }' "/proc/$pid/status") < 16384)) || fail "memory was taken"
	kill_every_pe
	SHMEMDEV_PIN=on allocates 262144 $((512 << 20))
	expect_err 'the heap is not pinned: SHMEMDEV_POPULATE=0'
}

check "a job leaves all of the default memlock to io_uring" beside_io_uring
check "and all of 64 MiB to RDMA" room_for_rdma
check "raised memlock: pins rise with allocation, and go after kill -9" \
	pins 262144 $((32 << 20)) $((64 << 20))
check "raised memlock: a job that needs more than a quarter runs unpinned" \
	pins 262144 $((34 << 20)) 0
check "SHMEMDEV_PIN=on takes all of the limit" asked_to_pin on 8192 $((3 << 20)) $((8 << 20))
check "and says when that is too little" cannot_pin
check "SHMEMDEV_PIN=off pins nothing" asked_to_pin off 262144 $((3 << 20)) 0
check "root has no limit, but the root of a container has" root_of_a_container
check "the heap is PMD-mapped on its owner's node" placement 0 1
check "the heap is PMD-mapped on the node asked for" asked_node
check "SHMEM_INFO says what is pinned, and why not" info
check "SHMEM_INFO reports the huge pages that were granted" huge_pages
check "SHMEMDEV_POPULATE=0 takes and pins nothing before the first touch" first_touch
finish
