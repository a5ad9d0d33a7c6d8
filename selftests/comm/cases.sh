# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: the cases that hold on any backend and any hosts.

COMM=$BUILD/selftests/comm

# members COUNT PROGRAM CASE [ARGUMENT]: all reach the end but one that the case kills.
members() {
	RANKS=$1 succeeds "$COMM/$2" "${@:3}"
	expect_equal "$(grep -c 'is done$' "$TMP/out")" $(($1 - $([[ $3 == death* ]] && echo 1 || echo 0)))
}

quietly() {
	members "$@"
	[[ ! -s $TMP/err ]] || fail "the library has spoken"
	! grep -v 'is done$' "$TMP/out" || fail "UCX has spoken"
}

often() {
	for _ in {1..8}; do
		"$@"
	done
}

comm_cases() {
	local way wait
	for way in allgather id; do
		check "a process is in many communicators, started by $way" quietly 3 life many "$way"
	done
	check "threads start communicators at once" quietly 2 life threads
	check "a split makes communicators of their own" quietly 4 life split
	check "a team makes a space, with puts, gets, signals and pointers" members 3 life spaces
	check "members allocate shared memory alone" members 3 life shared
	for wait in barrier broadcast polled send recv signal; do
		check "a death fails a wait ($wait), and ends nobody" quietly 3 failures death "$wait"
	done
	for wait in barrier recv signal; do
		check "and so does leaving ($wait)" quietly 3 failures leaving "$wait"
	done
	check "leaving after a collective fails nobody" quietly 4 failures hasty
	check "an abort right after the start does not fail that" quietly 3 failures aborts-at-once
	check "members can exit without leaving" often quietly 3 failures no-destroy
	for wait in request barrier; do
		check "leaving with a $wait open fails all" quietly 3 failures unfinished "$wait"
	done
	check "the others hear when the maker of an id gives up" quietly 3 failures maker-gives-up
	check "a receive from any member fails once none is left" quietly 3 failures any-source
	check "a time limit names who is late" quietly 3 failures timeout
	check "a split inherits having no time limit" quietly 2 failures no-timeout
	check "another thread can abort" quietly 3 failures stop abort
	check "a callback can interrupt" quietly 3 failures stop interrupt
	check "a start can fail at any point" quietly 3 failures starts-fail
	for way in allgather id; do
		check "all learn why one cannot start, by $way" quietly 3 failures one-cannot-start "$way"
	done
}
