#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What the core promises to every feature: jobs that fail alone, and one kind of request and wait.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"

# fails_alone MISTAKE PATTERN: every PE has the reason, and nothing is printed for it.
fails_alone() {
	job 3 jobs one-fails "$1"
	expect_equal "$(grep -Ec "$2" "$TMP/out")" 3
	[[ ! -s $TMP/err ]] || fail "the failed job has spoken"
}

polls() {
	local what
	for what in fetch compare-swap g get iget get-nbi lock sync reduce; do
		echo "by $what"
		job 1 requests poll-in-session "$what"
	done
}

behind_stream() {
	export SHMEMDEV_TIMEOUT=$((700 * SLOW))ms
	job 2 requests behind-stream barriers
	job 2 requests behind-stream callbacks
	SHMEMDEV_TIMEOUT=0.5 job_fails 'shmem_barrier_all: timed out .* for stream 1, which is in shmemx_callback' \
		2 requests behind-stream stuck
}

every_wait_is_shown() {
	SHMEMDEV_TIMEOUT=0.7 job_fails 'PE 1 has waited .* in shmem_set_lock .*PE 0' 2 requests hang-among-waits
}

foreign_lock() {
	local option
	for option in --check --survive; do
		fails_with 'PE 1: shmem_clear_lock: the lock at .* is not set by this PE' \
			oshrun -n 2 "$option" "$PROGRAMS/requests" foreign-lock
	done
}

destroyed_team() {
	job_fails 'PE 0: shmem_team_destroy: the team still has a shmemx_recv_nbi .* PE 1 has not sent' \
		2 requests destroy-with-message receive
	job_fails 'PE 1: shmem_team_destroy: the team still has a shmemx_send_nbi .* PE 0 has not received' \
		2 requests destroy-with-message send
	job 2 requests destroy-with-message both
}

failure_is_kept() {
	run oshrun -n 2 --survive "$PROGRAMS/requests" failure-is-kept
	expect_out '^told$'
}

exit_handlers() {
	job 2 requests exit-handlers
	expect_equal "$(grep -c 'cleaned up' "$TMP/out")" 2
}

for what in barrier request message; do
	check "of three jobs in a process, one fails in a $what and the others go on" \
		fails_alone "$what" 'PE 2: shmem_ctx_long_p: PE 3 is out of range'
done
check "the same, when its PEs are in different collectives" fails_alone mismatch 'shmem_team_sync'
check "400,000 collectives can be open" job 2 requests many-open collectives
check "and as many messages" job 2 requests many-open messages
check "tags that are done with hold no queue" job 32 requests many-tags
check "a request that is done stays done" job 1 requests done-stays-done
check "one that has failed keeps its error" failure_is_kept
check "exit handlers can use the library after shmem_global_exit" exit_handlers
check "a session can pass to a new thread" job 1 requests session-changes-hands
check "every way to poll sends another context's batch" polls
check "a stream that moves is not overdue, and one that is stuck is named" behind_stream
check "a PE with many waits gets its turn at a lock" \
	succeeds oshrun -n 4 --survive "$PROGRAMS/requests" lock-among-waits
check "the report shows a wait among many" every_wait_is_shown
check "100 threads can give up on one lock" job 2 requests many-give-up
check "clearing another PE's lock is an error" foreign_lock
check "a destroyed team's messages are finished, or an error" destroyed_team
finish
