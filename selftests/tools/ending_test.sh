#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# How jobs end, and what they leave behind. JOBS is the length of the run of jobs.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

ending=$HELPERS/ending
pes=${PES:-4}
last=$((pes - 1))
ulimit -c 0

# ends STATUS PATTERN SCENARIO...
ends() {
	run oshrun -n "$pes" "$ending" "${@:3}"
	expect_status "$1"
	expect_err "$2"
}

ends_quietly() {
	succeeds oshrun -n "$pes" "$ending" "$@"
	expect_equal "$(cat "$TMP/err")" ''
}

dies_under_a_wrapper() {
	fails_with "PE $last died" oshrun -n "$pes" sh -c '"$0" is-killed 9; exec sleep 1000' "$ending"
}

others_finish() {
	ends 5 "PE $last exited with status 5" fails-after-finalize 5
	expect_lines "$last" finished
}

global_exit() {
	run oshrun -n "$pes" "$ending" global-exit "$1"
	expect_status "$1"
	expect_lines "$pes" '^last words of PE [0-9]+$'
}

# before_init SCRIPT STATUS PATTERN: PE 1 runs SCRIPT first.
before_init() {
	run oshrun -n "$pes" sh -c "[ \$OSHRUN_PE != 1 ] || $1"'; exec "$0" clean' "$ending"
	expect_status "$2"
	expect_err "$3"
}

old_style() {
	ends_quietly old-style
	expect_out "^read $((7 + last))$"
}

pinned_pages() {
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 } END { print n + 0 }' \
		/proc/vmstat
}

# Only the device pins, and only in a guest is nothing else pinning at the same time.
pins_are() {
	[[ ${SHMEMDEV_BACKEND:-} != device ]] || (($(pinned_pages) == $1))
}

# is_ended SIGNAL TARGET STATUS [WRAPPER...]
is_ended() {
	local pins supervisor
	pins=$(pinned_pages)
	start oshrun -n "$pes" "${@:4}" "$ending" hangs
	await_pids $((pes * ($# > 3 ? 2 : 1)))
	supervisor=$(pgrep -P "$job")
	case $2 in
	oshrun) kill "-$1" "$job" ;;
	group) kill "-$1" -- "-$job" ;;
	supervisor) kill "-$1" "$supervisor" ;;
	both) kill "-$1" "$supervisor" "$job" ;;
	esac
	await
	expect_status "$3"
	if [[ $1 == KILL ]]; then
		eventually are_gone "$supervisor" "${pids[@]}"
	else
		are_gone "$supervisor" "${pids[@]}" || fail "oshrun returned before its processes ended"
	fi
	eventually pins_are "$pins"
}

# It does not exec the PE, and leaves behind a daemon that ignores all it can.
wrapper=(sh -c 'trap "" INT TERM HUP; (setsid sleep 1000 & echo "pid $!"); "$@"; sleep 1000' sh)

has_no_named_file() {
	start oshrun -n 2 "$ending" hangs
	await_pids 2
	grep -q ' rw-s ' "/proc/${pids[0]}/maps"
	expect_equal "$(grep ' rw-s ' "/proc/${pids[0]}/maps" | grep -Ev '\(deleted\)$|/dev/shmem')" ''
}

many_jobs() {
	local pins
	pins=$(pinned_pages)
	mkdir "$TMP/empty"
	cd "$TMP/empty"
	# Each tenth job is killed. The last argument marks the processes.
	TMPDIR=$PWD LIMIT=600 succeeds bash -c 'for ((i = 1; i <= $1; i++)); do
		if ((i % 10)); then
			oshrun -n 2 "$0" clean 0 "$PWD" || exit
		else
			oshrun -n 2 "$0" is-killed 9 "$PWD"
			(($? == 137)) || exit 1
		fi
	done' "$ending" "$1"
	expect_equal "$(ls -A)" ''
	expect_equal "$(pgrep -f -- "$PWD")" ''
	eventually pins_are "$pins"
}

check 'a clean job is silent and returns 0' ends_quietly clean
check 'all PEs return 0 without finalize' ends_quietly nobody-finalizes
check 'a PE returns 3 while the others wait' ends 3 "PE $last exited with status 3" returns 3
check 'a PE returns 0 while the others wait' \
	ends 1 "PE $last .*without calling shmem_finalize.*PE [0-9]+ waits in shmem_barrier_all" returns 0
check 'a PE calls _exit(0) while the others wait' \
	ends 1 "PE $last .*PE [0-9]+ waits in shmem_long_wait_until" quits 0
check 'a PE is killed' ends 137 "PE $last .*SIGKILL" is-killed 9
check 'a PE crashes' ends 139 "PE $last .*SIGSEGV" is-killed 11
check 'a PE fails while the others compute' ends 4 "PE $last .*status 4" fails-while-others-compute 4
check 'a PE dies under a wrapper that lives on' dies_under_a_wrapper
check 'a failure after finalize lets the others finish' others_finish
check 'shmem_global_exit(0) flushes every PE' global_exit 0
check 'shmem_global_exit(7) flushes every PE' global_exit 7
check 'a PE fails before init' before_init 'exit 6' 6 'PE 1 exited with status 6'
check 'a PE never calls init' before_init 'exit 0' 1 'PE 1 .*without calling shmem_init.*PE [0-9]+ waits'
check 'a PE fails in init' before_init 'export SHMEM_SYMMETRIC_SIZE=abc' 1 'PE 1.*SHMEM_SYMMETRIC_SIZE'
check 'start_pes and no finalize is a collective end' old_style
check 'nothing remains after Ctrl-C' is_ended INT group 130
check 'nothing remains after kill -9 of oshrun' is_ended KILL oshrun 137
check 'nothing remains after kill -9 of both its processes' is_ended KILL both 137
check 'nothing remains after Ctrl-C, under a wrapper' is_ended INT group 130 "${wrapper[@]}"
check 'nothing remains after kill -9 of oshrun, under a wrapper' is_ended KILL oshrun 137 "${wrapper[@]}"
check 'nothing remains after kill -9 of the supervisor, under a wrapper' is_ended KILL supervisor 137 "${wrapper[@]}"
check 'a job shares no file that has a name' has_no_named_file
check "nothing remains after ${JOBS:-1000} jobs" many_jobs "${JOBS:-1000}"
finish
