#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Tuning files on several hosts, and more of the random tunings than lib/tuning_test.sh has time for.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
TUNED=$BUILD/selftests/lib/tuned

# spins_are VALUE COMPLAINTS SCRIPT: the script runs on the second host, before its PEs.
spins_are() {
	on 2+2 sh -c '[ "$PMIX_RANK" -lt 2 ] || eval "$0"; exec "$@"' "$3" "$TUNED" value spins
	expect_status 0
	expect_equal "$(xargs <"$TMP/out")" "$1 $1 $1 $1"
	expect_equal "$(wc -l <"$TMP/err")" "$2"
}

hosts_agree() {
	export SHMEMDEV_TUNING=$TMP/tuning
	succeeds "$BUILD/bin/oshrun" -n 2 shmemperf --tune --force --seconds 1 whole_r
	sed -i 's/^spins = .*/spins = 500/' "$SHMEMDEV_TUNING"
	spins_are 500 0 'export SHMEMDEV_TUNING=/nowhere'
	spins_are 1000 1 'export STRANGER=1'
	expect_err 'is not used: PE 2 is on another kind of machine'
	sed -i 's/^machine = .*/machine = any/' "$SHMEMDEV_TUNING"
	spins_are 500 0 'export STRANGER=1'
}

tuner_wants_one_host() {
	on 1+1 "$BUILD/bin/shmemperf" --tune --output "$TMP/none"
	expect_err 'cannot tune: the job is on several hosts'
	[[ ! -e $TMP/none ]]
}

# retuned LAYOUT ROUNDS
retuned() {
	local program
	for program in "any_memory mixed $2" "moves mixed $2" 'reductions floating 1' 'overlap chain 6'; do
		# shellcheck disable=SC2086 # a program and its arguments
		on "$1" env RETUNE=1 "$BUILD"/selftests/ai/$program
		expect_status 0
	done
}

check "hosts take the first one's file, unless they are of another kind" hosts_agree
check "the tuner refuses several hosts" tuner_wants_one_host
check "random tunings on 2+2" retuned 2+2 66
for pes in 1 2 5; do
	check "random tunings on $pes" retuned "$pes" 440
done
finish
