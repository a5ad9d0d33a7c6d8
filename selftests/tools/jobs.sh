# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For tests that act on a job while it runs. Source it in place of tap.sh.

# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

# shellcheck disable=SC2034 # for the suites
HELPERS=$BUILD/selftests/tools

# start COMMAND...: in the background, as a process group with the id $job, which ends with the test.
start() {
	: >"$TMP/out"
	set -m
	# Under nohup, or in a script's background, some signals would come ignored.
	env --default-signal "$@" <"${INPUT:-/dev/null}" >"$TMP/out" 2>"$TMP/err" &
	job=$!
	set +m
	trap 'kill -KILL -- -"$job" 2>/dev/null || true' EXIT
}

# Leaves the status of $job in $status.
await() {
	eventually are_gone "$job"
	status=0
	wait "$job" || status=$?
}

state_of() {
	local stat
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 0
	stat=${stat##*) }
	echo "${stat%% *}"
}

# A zombie counts as gone: in a container, nobody may be there to reap an orphan.
are_gone() {
	local pid
	for pid; do
		[[ $(state_of "$pid") == ?(Z) ]] || return 1
	done
}

are_stopped() {
	local pid
	for pid; do
		[[ $(state_of "$pid") == T ]] || return 1
	done
}

parent_of() {
	sed -n 's/^PPid:\s*//p' "/proc/$1/status"
}

# has_lines COUNT PATTERN: on stdout, at least that many.
has_lines() {
	(($(grep -Ec -- "$2" "$TMP/out") >= $1))
}

expect_lines() {
	expect_equal "$(grep -Ec -- "$2" "$TMP/out")" "$1"
}

# Waits for COUNT lines of "pid N", and leaves the numbers in $pids.
await_pids() {
	eventually has_lines "$1" 'pid [0-9]+'
	# shellcheck disable=SC2034 # for the suites
	mapfile -t pids < <(grep -Eo 'pid [0-9]+' "$TMP/out" | cut -c5-)
}

# refuses STATUS PATTERN COMMAND...: with that one line, and no other output.
refuses() {
	run "${@:3}"
	expect_status "$1"
	expect_err "$2"
	expect_equal "$(cat "$TMP/out" "$TMP/err" | wc -l)" 1
}
