#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What makes the library fast must also be right: batches, inlined code and the tree. Nothing is timed.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"

INLINED=$PROGRAMS/variants/inlined

after_ring() {
	SHMEMDEV_OFFLOAD_SIZE=1M succeeds oshrun -n 2 "$@"
}

# With the routine replaced by one that does nothing, only inlined code can pass.
is_inlined() {
	echo 'void pshmem_uint64_p(void) {} void shmem_uint64_p(void) {}' |
		cc -shared -fPIC -x c - -o "$TMP/nothing.so"
	fails_with 'check failed: \*there == 1' env LD_PRELOAD="$TMP/nothing.so" "$PROGRAMS/sessions" held-back
	succeeds oshrun -n 2 -x LD_PRELOAD="$TMP/nothing.so" "$INLINED" ping-pong
}

inlined_checks() {
	fails_with 'shmem_uint64_p: PE 2 is out of range' oshrun -n 2 "$INLINED" misuse pe
	fails_with 'shmem_uint64_p: PE -1 is out of range' oshrun -n 2 "$INLINED" misuse negative
	fails_with 'shmem_uint64_p: called after shmem_finalize' oshrun -n 2 "$INLINED" misuse finalized
	fails_with 'past the allocation' oshrun -n 2 --check "$INLINED" misuse overrun
}

inlined_languages() {
	local language
	for language in 'c -std=c99' 'c -std=c11' c++; do
		# shellcheck disable=SC2086 # a language and its option
		succeeds oshcc -x $language -DSHMEMX_INLINE -Wall -Wextra -pedantic -Werror \
			-include pshmem.h -c "$SRC/selftests/conformance/languages.c" -o "$TMP/object"
	done
}

large_machine() {
	HWLOC_SYNTHETIC='package:4 numa:2 l3:4 core:8 pu:1' SHMEMDEV_BARRIER=tree \
		succeeds oshrun -n "$1" --map-by l3cache "$PROGRAMS/$2" "$3"
}

check "a batch agrees with a model" job 2 sessions random-mix
check "only a session holds operations back" job 1 sessions held-back
check "a wait or a test sends the batch" job 2 sessions ping-pong session
check "a batch does not overtake the ring" after_ring "$PROGRAMS/sessions" after-ring session
check "a copy past the cache moves exactly its bytes" job 1 sessions huge-copy
check "inlined operations agree with a model" succeeds oshrun -n 2 "$INLINED" random-mix
check "they are inlined" is_inlined
check "they do not overtake the ring" after_ring "$INLINED" after-ring
check "they keep the library's checks" inlined_checks
check "they compile as C99, C11 and C++" inlined_languages
check "a PE that computes does not stop the others yielding" "$PROGRAMS/unit_yield" computing-peer
check "a busy program gets few of our time slices" "$PROGRAMS/unit_yield" busy-neighbour
check "the tree's critical path grows as log N" "$PROGRAMS/unit_barrier" critical-path
check "the tree sends one PE between packages" "$PROGRAMS/unit_barrier" packages
check "the tree holds all back on random machines" "$PROGRAMS/unit_barrier" random-machines
check "the tree on 19 PEs of a synthetic machine" large_machine 19 deadlines any-way
check "the tree on all 256" large_machine 256 process exchange
finish
