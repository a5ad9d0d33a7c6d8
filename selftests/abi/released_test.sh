#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The files in released/ are as the tools of release 21dda7c wrote them, less the blanks of some.
# Whatever reads those can read what the same commands write today.
# shellcheck disable=SC2016,SC2317 # for jq; check calls the functions
# shellcheck source=selftests/shmemtool/cases.sh
. "$(dirname "$0")/../shmemtool/cases.sh"
export SHMEMDEV_BACKEND=memfd
RELEASED=$SRC/selftests/abi/released

# Each value's path, with no indices, and its type; and the value itself if it is a version.
shape() {
	jq -r 'paths as $path | getpath($path) as $value | ($path | map(strings) | join(".")) +
		" \(if $path[-1] == "version" then $value else $value | type end)"' "$1" | sort -u
}

# keeps_keys NAME: $TMP/NAME has all that the released file has.
keeps_keys() {
	shape "$RELEASED/$1" >"$TMP/then"
	shape "$TMP/$1" >"$TMP/now"
	[[ -s $TMP/then ]] || fail "$1 does not open"
	expect_equal "$(comm -23 "$TMP/then" "$TMP/now")" ''
}

heat() {
	succeeds oshrun -n 2 "$@" "$BUILD/examples/heat" --steps 2 --slow 1
}

trace() {
	local events='[.traceEvents[] | del(.ts, .dur)]'
	heat --trace "$TMP/trace.json"
	keeps_keys trace.json
	diff <(jq "$events" "$RELEASED/trace.json") <(jq "$events" "$TMP/trace.json")
}

# The page's version, and each table's title with its columns
outline() {
	grep -o 'name=shmemdev-profile content=[0-9]*' "$1"
	tr -d '\n' <"$1" | sed 's/<h2>/\n/g' | sed -En 's/<\/h2>.*<table[^>]*><tr>(<th.*)/\1/p' |
		sed -E 's/<tr.*//; s/<th[^>]*>/|/g; s/<[^>]*>//g'
}

# A table may get more columns at its right.
profile() {
	local old new
	heat --profile="$TMP/profile.html"
	mapfile -t old < <(outline "$RELEASED/profile.html")
	mapfile -t new < <(outline "$TMP/profile.html")
	expect_equal "${#old[@]} ${#new[@]}" '6 6'
	for at in "${!old[@]}"; do
		[[ "${new[at]}|" == "${old[at]}|"* ]] || fail "'${old[at]}' has become '${new[at]}'"
	done
}

benchmark() {
	succeeds oshrun -n 2 shmemperf --json g_8
	cp "$TMP/out" "$TMP/shmemperf.json"
	keeps_keys shmemperf.json
}

views() {
	local view
	start_job 3
	for view in jobs dump topo 'top count 1 interval 10ms'; do
		# shellcheck disable=SC2086
		shmemtool --json --$view pid "$launcher" >"$TMP/${view%% *}.json"
		keeps_keys "${view%% *}.json"
	done
	end_job
}

check "a trace has the keys and the events of the release's" trace
check "a profile has the version and the tables of the release's" profile
check "shmemperf's JSON has the keys of the release's" benchmark
check "shmemtool's JSON has the keys of the release's" views
finish
