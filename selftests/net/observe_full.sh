#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# oshrun's trace, its hang report on request and its signals, for a job on several hosts.
# shellcheck disable=SC2016,SC2317 # for jq and the PEs; check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
OBSERVED=$BUILD/selftests/net/observed
TRACE=$TMP/trace.json
# The clock of node2 is a day ahead, and that of node3 runs fast. The shell stays, as a wrapper may.
SKEWED=(sh -c 'case $(hostname) in
	node2) unshare --time --monotonic 86400 --fork "$@" ;;
	node3) DRIFT=1 "$@" ;;
	*) "$@" ;;
	esac; exit' sh "$OBSERVED")

needs_clocks() {
	unshare --time --fork true || skip "the kernel has no time namespaces"
}

trace_has() {
	jq -e "$1" "$TRACE" >/dev/null || fail "the trace does not have: $1"
}

traces() {
	needs_clocks
	passes 1+2+1 --trace "$TRACE" "${SKEWED[@]}" turns
	trace_has '.otherData | .version == 1 and .dropped == 0 and .clock_error_ns > 0'
	trace_has '[.traceEvents[] | select(.name == "shmem_barrier_all")] | length == 48'
	trace_has '[.traceEvents[] | select(.name == "turn")] | sort_by(.ts) | map(.pid) ==
		[range(12) % 4]'
	# Two clocks can each be out by the error.
	trace_has '(.otherData.clock_error_ns / 500) as $slack |
		[.traceEvents[] | select(.name == "turn")] | sort_by(.ts) | . as $turns |
		all(range(11); $turns[.].ts + $turns[.].dur <= $turns[. + 1].ts + $slack)'
	expect_equal "$(find "$TMP" -name 'trace.json?*')" ""
}

traces_and_profiles() {
	passes 2+1 --trace "$TRACE" --profile="$TMP/profile.html" "$OBSERVED" turns
	trace_has '[.traceEvents[] | select(.name == "turn")] | length == 9'
	grep -q shmem_barrier_all "$TMP/profile.html"
	! grep -q 'their own clocks' "$TMP/err" || fail "a clock was not compared"
}

# The window counts on each host's own clock, however that is set.
chooses() {
	needs_clocks
	on 1+1 --trace "$TRACE" --trace-from 300ms --trace-until 790ms --trace-region solve \
		"${SKEWED[@]:0:4}" "$BUILD/selftests/tools/planted" phases 400
	expect_status 0
	trace_has '[.traceEvents[] | select(.ph == "X") | "\(.pid) \(.name)"] ==
		[("0", "1") as $pe | $pe + (" shmem_putmem", " inner", " solve")]'
	on 1+1 --trace "$TRACE" --trace-from 600ms --trace-min 300ms \
		"${SKEWED[@]:0:4}" "$BUILD/selftests/tools/planted" phases 400
	expect_status 0
	trace_has '[.traceEvents[] | select(.cat == "region") | "\(.pid) \(.name)"] ==
		["0 pause", "1 pause"]'
}

finds_the_straggler() {
	on 2+1 --profile="$TMP/profile.html" "$BUILD/selftests/tools/planted" sleeps 2
	expect_status 0
	grep -m 1 '^<li>' "$TMP/profile.html" | grep -q '^<li>PE 2 is the straggler' ||
		fail "the first advice is another"
}

# has COUNT PATTERN FILE
has() {
	[[ $(grep -Ec "$2" "$3") == "$1" ]]
}

# linger LAYOUT COMMAND...: leaves oshrun's process in $job.
linger() {
	launch "$1"
	rm -f "$TMP/go"
	: >"$TMP/out"
	"${launcher[@]}" "${@:2}" linger "$TMP/go" >"$TMP/out" 2>"$TMP/err" &
	job=$!
	trap 'touch "$TMP/go"' EXIT
	eventually has "$pes" 'is ready' "$TMP/out"
}

reports_on_request() {
	local count
	needs_clocks
	linger 2+2+1 "${SKEWED[@]}"
	sleep 0.2
	for count in 1 2; do
		kill -USR1 "$job"
		eventually has "$count" ' PEs 1-3 have waited' "$TMP/err"
	done
	has 2 'the state of the job, as SIGUSR1 asks' "$TMP/err"
	expect_err ' PEs 1-3 have waited [0-9]{1,3}(\.[0-9]+)? m?s in shmem_barrier_all; PEs 0,4 have not'
	expect_err ' PE 4 is running, .*\[node3\]| PEs 0,4 are running'
	touch "$TMP/go"
	wait "$job" && status=0 || status=$?
	all_passed
}

are_gone() {
	local pid
	for pid in "$@"; do
		[[ ! -e /proc/$pid/exe ]] || return 1
	done
}

# ended_by SIGNAL
ended_by() {
	local processes
	linger 1+1 "$OBSERVED"
	mapfile -t processes < <(sed -n 's/^PE . is ready as process //p' "$TMP/out")
	kill "-$1" "$job"
	eventually are_gone "$job" "${processes[@]}"
	! wait "$job" || fail "oshrun has succeeded"
}

# The last PE makes the id, and has a connection to each of the others.
hub_has_few_descriptors() {
	local rank pid started=()
	pes=12
	rm -f "$TMP/id" "$TMP/out" "$TMP/err"
	for ((rank = 0; rank < pes; rank++)); do
		(
			((rank < pes - 1)) || ulimit -Sn 24
			UCX_NET_DEVICES=lo UCX_TLS=tcp ID_FILE=$TMP/id RANK=$rank NPES=$pes exec \
				timeout -k 2 $((30 * SLOW)) "$OBSERVED" linger / >>"$TMP/out" 2>>"$TMP/err"
		) &
		started+=($!)
	done
	status=0
	for pid in "${started[@]}"; do
		wait "$pid" || status=$?
	done
	all_passed
}

check "a trace has the events of all hosts, by one clock" traces
check "a trace and a profile come from one run" traces_and_profiles
check "a window, a region and a shortest duration hold on all hosts" chooses
check "the profile names a straggler that is alone on its host" finds_the_straggler
check "SIGUSR1 to oshrun prints the report of all hosts, and the job goes on" reports_on_request
check "SIGTERM to oshrun ends all hosts" ended_by TERM
check "and so does SIGKILL" ended_by KILL
check "the maker of an id raises its limit of open files" hub_has_few_descriptors
finish
