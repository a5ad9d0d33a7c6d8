#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Communicators on one host.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/comm/cases.sh
. "$SRC/selftests/comm/cases.sh"
export SHMEMDEV_BACKEND=memfd

other_barriers() {
	local barrier
	for barrier in tree dissemination; do
		SHMEMDEV_BARRIER=$barrier quietly 5 failures death barrier
		SHMEMDEV_BARRIER=$barrier quietly 5 failures hasty
	done
}

shows_the_wait() {
	shmemtool -d pid "$(head -n 1 "$TMP/pids")" 2>&1 | tee "$TMP/out" |
		grep -q 'PEs 0,2 have waited .* in shmem_team_sync; PE 1 has not arrived'
}

is_seen() {
	SHMEMDEV_REPORT_AFTER=0.3 "$COMM/life" stall "$TMP/go" >"$TMP/pids" 2>"$TMP/report" &
	trap 'touch "$TMP/go"' EXIT
	eventually test -s "$TMP/pids"
	eventually shows_the_wait
	# The report is made once, and may catch PE 1 between two naps.
	eventually grep -Eq 'PE 1 is (asleep outside the library|running, and not waiting)' "$TMP/report"
	touch "$TMP/go"
	wait $!
}

is_profiled() {
	mkfifo "$TMP/pipe"
	succeeds oshrun -n 2 --profile="$TMP/profile.html" --trace "$TMP/trace" \
		"$COMM/life" launched "$TMP/pipe"
	expect_err 'shmem_long_sum_reduce'
	expect_err 'PE 0 .*(late|last|wait)'
	expect_equal "$(grep -o '"shmem_long_sum_reduce"' "$TMP/trace" | wc -l)" 10
}

comm_cases
for way in allgather id; do
	check "a start by $way leaves no socket, UCX, variable or handler" members 2 life leaves-no-trace "$way"
done
check "large reductions use the caller's threads" quietly 2 life parallel
check "a block that a late member may write to is not used again" quietly 2 failures abandoned-block
check "the maker of an id can fork the others" quietly 1 life id-then-fork
check "and they hear of its end" quietly 1 failures maker-ends
check "a child of a member can make its own" quietly 2 life child-joins
check "a space is given back though a shared block lasts" quietly 2 life space-goes
check "a death while leaving takes no other member's memory" quietly 3 failures death-while-leaving
check "deaths and leaving, with the other barriers" other_barriers
check "bad arguments are returned" quietly 2 failures bad-arguments
check "a registered buffer changes no result" quietly 3 regions registered staged
check "a bad one is refused" members 1 regions bad-arguments
check "communicators live beside the job of shmem_init" succeeds oshrun -n 3 "$COMM/life" beside-a-job
check "whose spaces' errors are its own" \
	fails_with 'shmem_ctx_int_p: address .* is not symmetric' oshrun -n 2 "$COMM/life" beside-a-job wrong
check "shmemtool and the hang report see a communicator" is_seen
check "and so does the profiler" is_profiled
finish
