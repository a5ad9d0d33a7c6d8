# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Time limits and the hang report, on either backend. Sourced after cases.sh.

# The limit also covers the wait in shmem_init for the slowest PE to load.
PATIENCE=$((SLOW > 1 ? 3000 : 1000))ms

# times_out PATTERN PES CASE...
times_out() {
	SHMEMDEV_TIMEOUT=$PATIENCE job_fails "$1" "$2" hangs "${@:3}"
}

late_pe() {
	times_out "PEs 0-1,3 have waited .* in shmem_barrier_all; PE 2 has not arrived" 4 late "$1"
	expect_err "  PE 2 $2"
	expect_equal "$(grep -c "timed out (SHMEMDEV_TIMEOUT=$PATIENCE)" "$TMP/err")" 1
}

missing_member() {
	times_out 'PE 1: shmem_team_sync: timed out .*; PE 3 has not arrived' 4 in-team
	expect_err 'on a team of 2 PEs from PE 1'
	expect_err 'PEs 0,2-3 are asleep outside the library'
}

lock_cycle() {
	times_out 'deadlock on locks: PE 0 waits for PE 1, which waits for PE 0$' 2 lock-cycle
	expect_err 'PE 0 has waited .* in shmem_set_lock on 0x.*; PE 1 holds the lock'
}

never_starts() {
	# shellcheck disable=SC2016
	SHMEMDEV_TIMEOUT=200ms fails_with 'shmem_init: timed out .*; PE 1 has not arrived' \
		oshrun -n 2 sh -c '[ $OSHRUN_PE = 0 ] || sleep 600; exec "$0"' "$PROGRAMS/hangs"
	expect_err 'PE 1 has not called shmem_init'
}

alone() {
	SHMEMDEV_TIMEOUT=' 0.05 S' fails_with 'shmem_long_wait_until: timed out .* to be == 1' \
		"$PROGRAMS/hangs" on-flag
	SHMEMDEV_TIMEOUT=soon fails_with 'SHMEMDEV_TIMEOUT="soon" is not a time' "$PROGRAMS/hangs"
}

is_stopped() {
	[[ $(ps -o stat= -p "$1") == T* ]]
}

# Sets $launcher, and $late to the process of PE 2, which has stopped itself.
start_with_stopped_pe() {
	: >"$TMP/out"
	oshrun -n 3 --timeout $((60 * SLOW)) "$PROGRAMS/hangs" late stopped >"$TMP/out" 2>"$TMP/err" &
	launcher=$!
	eventually grep -q . "$TMP/out"
	late=$(<"$TMP/out")
	eventually is_stopped "$late"
}

goes_on() {
	kill -CONT "$@"
	wait "$launcher" || fail "the job failed"
}

one_report() {
	SHMEMDEV_REPORT_AFTER=$PATIENCE start_with_stopped_pe
	eventually grep -q 'in shmem_barrier_all; PE 2 has not arrived' "$TMP/err"
	expect_err "PE 2 is stopped by a signal \(process $late\)"
	sleep 0.5
	goes_on "$late"
	expect_equal "$(grep -c 'the job goes on' "$TMP/err")" 1
}

asks_for_report() {
	kill -USR1 "$launcher"
	sleep 0.1
	grep -q "$1" "$TMP/err"
}

report_on_signal() {
	start_with_stopped_pe
	eventually asks_for_report 'PEs 0-1 have waited .* in shmem_barrier_all; PE 2 has not arrived'
	goes_on "$late"
}

suspended_job() {
	local pes
	SHMEMDEV_TIMEOUT=2s start_with_stopped_pe
	mapfile -t pes < <(pgrep -P "$(ps -o ppid= -p "$late" | tr -d ' ')")
	kill -STOP "${pes[@]}"
	sleep 2.5
	goes_on "${pes[@]}"
}

fits_a_screen() {
	PATIENCE=3s
	times_out 'PEs 0-63 have waited .* in shmem_long_wait_until for 0x.* to be == 1' 64 on-flag
	expect_equal "$(wc -l <"$TMP/err")" 2
	times_out 'PEs 20-63 wait for other things' 64 on-flag distinct
	expect_equal "$(wc -l <"$TMP/err")" 22
}

hang_cases() {
	check "a time limit names the call and the stopped PE" late_pe stopped 'is stopped by a signal'
	check "with no limit there is one report, and the job goes on" one_report
	check "a cycle of locks is named" lock_cycle
}

more_hang_cases() {
	check "a PE that computes is named" late_pe computing 'is running, and not waiting'
	check "a PE that waits for something else is named" \
		late_pe waiting 'has waited .* in shmem_long_wait_until for 0x.* to be >= 7'
	check "only a team's members are missed" missing_member
	check "a PE that never starts is named" never_starts
	check "a time limit needs no launcher" alone
	check "SIGUSR1 to oshrun prints the report" report_on_signal
	check "time spent suspended does not count" suspended_job
	check "the report on 64 PEs fits a screen" fits_a_screen
}
