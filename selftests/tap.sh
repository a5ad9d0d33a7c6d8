# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by every *_test.sh. A test is a function or command; its result is one TAP line.
#
#   BUILD    the build folder        SRC      the source tree        TMP   a scratch folder
#   SLOW     multiplies time limits (an emulated guest sets it)
#   ONLY     a regular expression: run only the tests whose names match
#   EXCEPT   another: leave out those whose names match

SRC=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "${BUILD:-$SRC/build}" && pwd) || exit 1
SLOW=${SLOW:-1}
TMP=$(mktemp -d) || exit 1
PATH=$BUILD/bin:$PATH
# The machine's own tuning file would change which algorithms the tests reach.
export SHMEMDEV_TUNING=off
tap_count=0
tap_failed=0
trap 'rm -rf "$TMP"' EXIT

# check NAME COMMAND...: runs COMMAND in a subshell, which stops at the first error.
check() {
	local name=$1 result
	shift
	[[ $name =~ ${ONLY:-.} && ! $name =~ ${EXCEPT:-^$} ]] || return 0
	tap_count=$((tap_count + 1))
	(
		set -e
		"$@"
	) >"$TMP/.log" 2>&1 </dev/null
	result=$?
	if ((result == 0)); then
		echo "ok $tap_count $name"
	elif ((result == 77)); then
		echo "ok $tap_count $name # SKIP $(tail -n 1 "$TMP/.log")"
	else
		tap_failed=1
		echo "not ok $tap_count $name"
		tail -n 40 "$TMP/.log" | awk '{ print "# " $0 }'
	fi
}

# finish: the last line of every suite. A suite that never gets here counts as failed.
finish() {
	echo "1..$tap_count"
	exit "$tap_failed"
}

skip() {
	echo "$*"
	exit 77
}

fail() {
	echo "$*"
	[[ ! -s $TMP/out ]] || tail -n 15 "$TMP/out" | awk '{ print "stdout: " $0 }'
	[[ ! -s $TMP/err ]] || tail -n 15 "$TMP/err" | awk '{ print "stderr: " $0 }'
	exit 1
}

# run COMMAND...: under a time limit; leaves $status, $TMP/out and $TMP/err.
run() {
	status=0
	timeout -k 2 $((${LIMIT:-60} * SLOW)) "$@" >"$TMP/out" 2>"$TMP/err" || status=$?
	((status != 124)) || fail "timed out: $*"
}

# succeeds COMMAND...
succeeds() {
	run "$@"
	expect_status 0
}

# fails_with PATTERN COMMAND...: a non-zero status, and PATTERN on stderr.
fails_with() {
	run "${@:2}"
	((status != 0)) || fail "expected a failure: ${*:2}"
	expect_err "$1"
}

expect_status() {
	((status == $1)) || fail "status $status, expected $1"
}

expect_out() {
	grep -Eq -- "$1" "$TMP/out" || fail "stdout lacks: $1"
}

expect_err() {
	grep -Eq -- "$1" "$TMP/err" || fail "stderr lacks: $1"
}

expect_equal() {
	[[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# eventually COMMAND...: waits, for a bounded time, until COMMAND succeeds.
eventually() {
	local end=$((SECONDS + 20 * SLOW))
	until "$@"; do
		((SECONDS < end)) || fail "never came true: $*"
		sleep 0.02
	done
}
