#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# oshrun --batch, the indexed operations, and shmem_my_pe as inline code. Nothing is timed.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"

OBSERVERS=(quiet fence barrier sync g get fetch long-put long-get test wait indexed lock malloc reduce
	split shrink timed)

# batched N PROGRAM ARGUMENT...
batched() {
	succeeds oshrun -n "$1" --batch "$PROGRAMS/$2" "${@:3}"
}

holds_only_when_asked() {
	batched 1 batches held
	job 1 batches held never
	SHMEMDEV_CHECK=1 batched 1 batches held never
	SHMEMDEV_PROFILE=1 batched 1 batches held never
}

other_threads() {
	local how
	for how in "${OBSERVERS[@]}" private destroy; do
		echo "by $how"
		batched 1 batches other-thread "$how"
	done
}

own_thread() {
	local how
	for how in "${OBSERVERS[@]}"; do
		echo "by $how"
		batched 1 batches own-thread "$how"
	done
}

forks() {
	batched 1 batches forks fork
	batched 1 batches forks _Fork
}

wakes() {
	job 2 wakes held-atomic heap
	job 2 wakes held-atomic static
}

no_membarrier() {
	export NO_MEMBARRIER=1
	batched 1 batches storm
	batched 1 batches no-call
	batched 1 batches idle
}

after_ring() {
	SHMEMDEV_OFFLOAD_SIZE=1M batched 2 sessions after-ring
}

# indexed_with VARIABLE=VALUE
indexed_with() {
	succeeds oshrun -n 2 -x "$1" "$PROGRAMS/indexed" every-routine
}

indexed_mistakes() {
	local row
	for row in 'pe PE 7 is out of range' 'wraps indices\[1\] is [0-9]+, which overflows' \
		'outside address .* is not symmetric' 'negative nelems is .* is it negative' \
		'no-buffer the local buffer is NULL' 'no-indices indices is NULL' 'no-pes pes is NULL'; do
		job_fails "shmemx_long_ixput_pes: ${row#* }" 1 indexed misuse "${row%% *}"
	done
	for row in overrun jump; do
		job 1 indexed misuse "$row"
		SHMEMDEV_CHECK=1 job_fails 'shmemx_long_ixput_pes: .*past the allocation' 1 indexed misuse "$row"
	done
}

identity_out_of_time() {
	job_fails 'shmem_n_pes: called before shmem_init' 2 identity too-early
	job 2 identity too-late
	expect_err 'shmem_my_pe: .*called after shmem_finalize'
	SHMEMDEV_CHECK=1 job_fails 'shmem_my_pe: called after shmem_finalize' 2 identity too-late
}

identity_is_replaced() {
	echo 'int shmem_my_pe(void) { return 42; }' | cc -shared -fPIC -x c - -o "$TMP/tool.so"
	succeeds env LD_PRELOAD="$TMP/tool.so" "$PROGRAMS/identity" replaced 42
	succeeds "$PROGRAMS/variants/tool" replaced 0
	succeeds "$PROGRAMS/variants/tool-archive" replaced 0
}

identity_in_old_programs() {
	local compiler words
	printf '%s\n' '#include <shmem.h>' 'int _my_pe(void);' \
		'int shmem_n_pes(void) { return _my_pe() + _num_pes(); }' >"$TMP/old.c"
	for compiler in 'cc -ansi' cc 'cc -D_my_pe=shmem_my_pe' 'c++ -x c++' clang 'clang -x c++'; do
		read -ra words <<<"$compiler"
		! type -P "${words[0]}" || succeeds "${words[@]}" -I"$BUILD/include" -O2 -Wall -Werror \
			-DSHMEMDEV_NO_GENERICS -fsyntax-only "$TMP/old.c"
	done
}

check "--batch holds puts, gets and atomics on every context, and only it does" holds_only_when_asked
check "a batch goes out with no call" batched 1 batches no-call
check "a batch does so after a second start too" batched 1 batches second-start
check "a batch goes out when the program ends with no shmem_finalize" batched 2 batches no-finalize
check "an idle job with --batch sleeps" batched 1 batches idle
check "what could observe another thread's batch sends it" other_threads
check "what could observe a thread's own batch sends it" own_thread
check "shrinking a communicator sends what is held" job 2 batches comm-shrink
check "held gets of every size arrive" batched 2 batches gather
check "a forked child does not repeat what its parent holds" forks
check "a held atomic wakes who waits for its word" wakes
check "threads that empty each other's batches lose and repeat nothing" batched 2 batches storm
check "batches work without membarrier" no_membarrier
check "--batch agrees with a model" batched 2 sessions random-mix
check "--batch does not overtake the ring" after_ring
check "indexed operations agree with a model" job 3 indexed every-routine
check "indexed operations: with --batch" indexed_with SHMEMDEV_BATCH=1
check "indexed operations: in checked mode" indexed_with SHMEMDEV_CHECK=1
check "indexed operations: through the ring" indexed_with SHMEMDEV_P2P_DISABLE=1
check "indexed additions are atomic" job 3 indexed contended
check "the profile counts an indexed call once" \
	succeeds env SHMEMDEV_PROFILE=1 "$PROGRAMS/indexed" counted
check "mistakes in indexed calls are named" indexed_mistakes
check "shmem_my_pe makes no call" job 2 identity makes-no-call
check "shmem_my_pe still knows when it is too early or too late" identity_out_of_time
check "shmem_my_pe follows a second start with other ranks" succeeds "$PROGRAMS/identity" other-ranks
check "shmem_my_pe can be replaced by a tool" identity_is_replaced
check "shmem_my_pe can be declared, renamed and defined again" identity_in_old_programs
finish
