# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after cluster.sh: jobs and communicators that lose PEs, hosts and links, and go on.
# shellcheck disable=SC2154,SC2317 # cluster.sh has the variables; check calls the functions
RECOVERY=$BUILD/selftests/net/recovery
SIX='node1 node1 node2 node2 node3 node3'
export SHMEMDEV_SURVIVE=1 SHMEMDEV_HOST_TIMEOUT=$((500 * SLOW))ms COMM_TIMEOUT=$((2 * SLOW))

all_are_ready() {
	[[ -e $TMP/out && $(grep -c ' is ready ' "$TMP/out") == "$pes" ]]
}

# signal SIGNAL PE...
signal() {
	local pe
	for pe in "${@:2}"; do
		kill "-$1" "$(sed -n "s/^PE $pe is ready as process //p" "$TMP/out")" || true
	done
}

# cut_links HOST-NUMBER...: one host from all others, or several from each other. Nobody is told.
cut_links() {
	local host
	eventually all_are_ready
	sleep "0.0$((RANDOM % 10))"
	(($# > 1)) || bridge link set dev "data$1" state disabled
	for host in "$@"; do
		bridge link set dev "data$host" isolated on
	done
}

mend_links() {
	local host
	for host in 1 2 3; do
		bridge link set dev "data$host" state forwarding isolated off
	done
}

has_an_answer() {
	grep -qs 'has the serial answer' "$TMP/out"
}

# went_on MODE 'PE...' [OR-ELSE]...: just these have the answer, and each of the others is accounted for.
went_on() {
	local pe statuses=() survivors choice found=
	for pe in "${!started[@]}"; do
		wait "${started[pe]}" && statuses+=(0) || statuses+=($?)
	done
	mend_links
	echo "statuses: ${statuses[*]}"
	survivors=$(sed -n 's/^PE .* has the serial answer with //p' "$TMP/out" | sort -u)
	for choice in "${@:2}"; do
		[[ $survivors != "$choice" ]] || found=1
	done
	[[ $found ]] || fail "the survivors are '$survivors', and not ${*:2}"
	for pe in "${!statuses[@]}"; do
		if [[ " $survivors " == *" $pe "* ]]; then
			expect_out "^PE $pe has the serial answer"
			expect_equal "${statuses[pe]}" 0
			continue
		fi
		[[ $1 == comm ]] || expect_err "^shmemdev: PE $pe on node. is lost; the other PEs go on"
		[[ ${statuses[pe]} == 137 ]] && continue
		expect_equal "${statuses[pe]}" 1
		expect_err "PE $pe( on node. is|: shmemx_comm_shrink: this member is) left out"
	done
}

# without PE...: the rest of the six
without() {
	seq 0 5 | grep -vxF "$(printf '%s\n' "$@")" | xargs
}

# Each of these takes a mode, job or comm, and has six PEs on three hosts.

# loses_pes MODE kill|stop PE [kill|stop PE]: the second may come amid the recovery from the first.
loses_pes() {
	local at=$((RANDOM % 60000 * SLOW)) faults pe
	faults=("$2" "$3" "$at" ${4:+"$4" "$5" $((at + RANDOM % 300 * 1000))})
	by_id "$SIX" "$RECOVERY" "$1" $((${#faults[@]} / 3)) "${faults[@]}"
	if [[ $* == *stop* ]]; then
		eventually has_an_answer
		signal CONT "$3" ${5:+"$5"} 2>/dev/null
	fi
	went_on "$1" "$(without "$3" ${5:+"$5"})"
}

# loses_host MODE kill|stop HOST-NUMBER
loses_host() {
	loses_pes "$1" "$2" $((2 * $3 - 2)) "$2" $((2 * $3 - 1))
}

# cuts_host MODE HOST-NUMBER [dies]: with the last word it loses power, and sends no reset.
cuts_host() {
	by_id "$SIX" "$RECOVERY" "$1" 2
	cut_links "$2"
	[[ ! ${3:-} ]] || signal KILL $((2 * $2 - 2)) $((2 * $2 - 1))
	went_on "$1" "$(without $((2 * $2 - 2)) $((2 * $2 - 1)))"
}

# cuts_host_and_kills MODE HOST-NUMBER PE: the PE dies while the others wait for that host.
cuts_host_and_kills() {
	by_id "$SIX" "$RECOVERY" "$1" 3
	cut_links "$2"
	sleep "$((RANDOM % 12 * SLOW))e-1"
	signal KILL "$3"
	went_on "$1" "$(without $((2 * $2 - 2)) $((2 * $2 - 1)) "$3")"
}

# cuts_pair MODE HOST-NUMBER HOST-NUMBER: the third host hears both.
cuts_pair() {
	by_id "$SIX" "$RECOVERY" "$1" 2
	cut_links "$2" "$3"
	went_on "$1" "$(without $((2 * $2 - 2)) $((2 * $2 - 1)))" \
		"$(without $((2 * $3 - 2)) $((2 * $3 - 1)))"
}

# chaos_run NUMBER: it depends on nothing but that and $SEED.
chaos_run() {
	local -x SEED=$((SEED + $1))
	RANDOM=$SEED
	local modes=(job job comm) how=(kill kill stop) pe=$((RANDOM % 6)) host=$((1 + RANDOM % 3))
	local other=$(((pe + 1 + RANDOM % 5) % 6)) beside=$(((2 * host + RANDOM % 4) % 6))
	local faults=(
		"loses_pes kill $pe" "loses_pes stop $pe" "loses_pes kill $pe kill $other"
		"loses_pes ${how[RANDOM % 3]} $pe ${how[RANDOM % 3]} $other"
		"loses_host kill $host" "loses_host stop $host" "cuts_host $host" "cuts_host $host dies"
		"cuts_host_and_kills $host $beside" "cuts_pair $host $((host % 3 + 1))"
	) words mode=${modes[RANDOM % 3]}
	read -ra words <<<"${faults[RANDOM % 10]}"
	echo "run $1: $mode: ${words[*]}"
	mend_links
	"${words[0]}" "$mode" "${words[@]:1}"
}
