# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Deadlines, recovery, checked mode and debugging, on either backend. Sourced after hang_cases.sh.

split_barriers() {
	local barrier
	for barrier in flat tree; do
		SHMEMDEV_BARRIER=$barrier job $((SLOW > 1 ? 3 : 7)) deadlines split
	done
	succeeds oshrun -n 3 --survive "$PROGRAMS/deadlines" split
}

mixed_barriers() {
	local barrier
	for barrier in flat tree dissemination; do
		SHMEMDEV_BARRIER=$barrier job 6 deadlines any-way
	done
}

# both_ways PES CASE: a job that survives has other algorithms
both_ways() {
	job "$1" deadlines "$2"
	succeeds oshrun -n "$1" --survive "$PROGRAMS/deadlines" "$2"
}

barrier_misuse() {
	job_fails 'shmemx_barrier_wait: this PE has not called shmemx_barrier_arrive' \
		2 deadlines misuse wait
	job_fails 'shmemx_barrier_arrive: this PE has arrived already' 2 deadlines misuse twice
	job_fails 'shmem_barrier_all: the team is still in the barrier of shmemx_barrier_arrive' \
		2 deadlines misuse other
}

handler_keeps_waiting() {
	SHMEMDEV_TIMEOUT=$PATIENCE job 2 deadlines handler continue
	expect_equal "$(head -n 2 "$TMP/out" | uniq -c)" '      2 shmem_barrier_all waits for PE 1'
}

handler_ends_job() {
	SHMEMDEV_TIMEOUT=$PATIENCE job_fails 'PE 0: shmem_barrier_all: timed out' \
		2 deadlines handler end
	expect_equal "$(wc -l <"$TMP/out")" 2
}

# survives CASE VICTIM...
survives() {
	local victim
	for victim in "${@:2}"; do
		succeeds oshrun -n 4 --survive "$PROGRAMS/survivors" "$1" "$victim"
		expect_err "^shmemdev: PE $victim (was killed|died).*; the other PEs go on$"
	done
}

takes_over() {
	survives lock-taken-over 1
	expect_err 'shmem_set_lock: PE 1 died with the lock at 0x.*, which this PE now takes'
}

slow_death() {
	fails_with 'PE 1 was killed by signal 9' oshrun -n 4 "$PROGRAMS/survivors" slow-death 1
	expect_status 137
	fails_with 'PE 1 was killed by signal 9.*the other PEs go on' \
		oshrun -n 4 --survive "$PROGRAMS/survivors" slow-death 1
}

cannot_recover() {
	local row
	for row in $(some plain-barrier:barrier_all active-set:barrier plain-wait:long_wait_until); do
		fails_with "shmem_${row#*:}: PE 1 has died, and this call cannot return an error" \
			oshrun -n 4 --survive "$PROGRAMS/survivors" "${row%:*}" 1
		expect_err '  PE 1 is dead'
	done
	fails_with 'PE 2 was killed .*, and the job ended without recovering' \
		oshrun -n 4 --survive "$PROGRAMS/survivors" unnoticed 2
	expect_status 137
	# shellcheck disable=SC2016
	fails_with 'PE 1 exited with status 3$' oshrun -n 2 --survive \
		sh -c '[ $OSHRUN_PE = 0 ] || exit 3; exec "$0" nobody' "$PROGRAMS/survivors"
}

no_death() {
	job 4 survivors nobody
	succeeds oshrun -n 4 --survive "$PROGRAMS/survivors" nobody
}

example_survives() {
	local answer
	succeeds "$BUILD/examples/survive"
	answer=$(cut -d , -f 1 "$TMP/out")
	succeeds oshrun -n 4 --survive "$BUILD/examples/survive" 0
	expect_equal "$(cat "$TMP/out")" "$answer, with 3 of 4 PEs left"
}

USES=(put get p source strided atomic put-signal signal test lock reduce broadcast)
IN_TOUCH='called it from touch \(checked\.c:[0-9]+\), from '
MADE='made in make_array \(checked\.c:[0-9]+\)'

# caught PATTERN CASE USE...
caught() {
	local use
	for use in "${@:3}"; do
		fails_with "$1" oshrun -n 2 --check "$PROGRAMS/checked" "$2" "$use"
		expect_err "$IN_TOUCH"
	done
}

overruns() {
	local use
	for use in $(some "${USES[@]}"); do
		SHMEMDEV_CHECK=yes job 2 checked within "$use"
		expect_equal "$(cat "$TMP/err")" ''
		caught "end 8 bytes past the allocation of 128 bytes at 0x.*, $MADE" overrun "$use"
	done
}

after_free() {
	local uses
	mapfile -t uses < <(some "${USES[@]}")
	caught "is in the allocation of 128 bytes .*$MADE.* and freed in freed " freed "${uses[@]}"
	caught 'and freed in moved ' moved put
	caught 'is in no allocation' wild put
	SHMEMDEV_CHECK=1 job_fails 'freed already \(a double free\), in double_free' \
		2 checked double-free
}

both_callers() {
	SHMEMDEV_CHECK=1 job_fails "PE 0 $IN_TOUCH" 2 checked differ
	expect_err "PE 1 $IN_TOUCH"
	expect_equal "$(grep -c 'called it from .*, from main ' "$TMP/err")" 2
	expect_equal "$(grep -o 'touch (checked\.c:[0-9]*' "$TMP/err" | sort -u | wc -l)" 2
}

leaks() {
	SHMEMDEV_CHECK=1 job 2 checked leak
	expect_err "^shmemdev: PE 0: shmem_finalize: never freed: 256 bytes in 2 allocations, $MADE, from leak "
	expect_equal "$(wc -l <"$TMP/err")" 1
}

full_heap() {
	SHMEMDEV_CHECK=1 SHMEM_SYMMETRIC_SIZE=4M job 2 checked fill-heap
}

held_at_breakpoint() {
	local launcher
	: >"$TMP/err"
	SHMEMDEV_TIMEOUT=1s oshrun -n 2 --timeout 2 "$PROGRAMS/deadlines" breakpoint \
		>"$TMP/out" 2>"$TMP/err" &
	launcher=$!
	eventually grep -q 'all PEs are held in breakpoint (deadlines.c:' "$TMP/err"
	sleep 2.5
	expect_equal "$(cat "$TMP/out")" ''
	kill -CONT "$(sed -n 's/.*kill -CONT //p' "$TMP/err")"
	wait "$launcher" || fail "the job failed"
	expect_equal "$(grep -c 'goes on' "$TMP/out")" 2
}

under_gdb() {
	printf '%s\n' run backtrace 'shell sleep 1' continue quit >"$TMP/commands"
	SHMEMDEV_TIMEOUT=200ms succeeds oshrun -n 3 --debug 1 "$PROGRAMS/deadlines" breakpoint \
		<"$TMP/commands"
	expect_out '^#[0-9]+ .* in shmemx_breakpoint '
	expect_equal "$(grep -c 'goes on' "$TMP/out")" 3
	fails_with 'PE 3 is out of range' oshrun -n 3 --debug 3 true
}

resilience_cases() {
	check "a split barrier lets the others pass" split_barriers
	check "a deadline ends a wait and a barrier, which can be resumed" both_ways 2 expire
	check "a lock that was given up on is passed on" both_ways 3 give-up-lock
	check "the survivors read the dead PE's memory, also PE 0's" survives before-barrier 0 3
	check "a job survives a death inside a barrier" survives in-barrier 0 2
	check "a job survives the death of a lock's holder" survives with-lock 0 2
	check "a PE that is slow to die is reported with its signal" slow_death
	check "a job survives an exec" survives by-exec 2
	check "a death that is not recovered from ends the job" cannot_recover
	check "an overrun names the allocation and the caller" overruns
	check "so does the use of freed memory" after_free
}

more_resilience_cases() {
	check "split, timed and plain barriers mix" mixed_barriers
	check "a split barrier that is misused says so" barrier_misuse
	check "locks with random deadlines exclude each other" both_ways 4 random-locks
	check "an error handler can keep waiting" handler_keeps_waiting
	check "an error handler can end the job" handler_ends_job
	check "an error handler can let a broken barrier return" survives handled 1
	check "a plain lock is taken from a dead holder" takes_over
	check "a dead PE leaves a lock's queue" survives queued-for-lock 2
	check "a PE that gives up on a lock wakes those that stood back for it" \
		succeeds oshrun -n 2 --survive "$PROGRAMS/wakes" give-up-lock
	check "a recovery breaks a wait in a team of the living" survives other-team 0
	check "shmemx_shrink works when nobody has died" no_death
	check "the example that loses a PE reaches the same answer" example_survives
	check "checked mode finds misaligned atomics" caught 'is misaligned' misaligned atomic signal lock
	check "checked mode names both callers of calls that differ" both_callers
	check "checked mode lists leaks" leaks
	check "checked mode can fill the heap" full_heap
	check "shmemx_breakpoint holds the job, and its time limits" held_at_breakpoint
	check "oshrun --debug runs one PE under gdb" under_gdb
}
