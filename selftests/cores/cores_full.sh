#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The longer tests of collectives on many cores.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/cores/cases.sh
. "$(dirname "$0")/cases.sh"

many_pes() {
	HWLOC_SYNTHETIC='package:2 numa:2 l3:3 core:6 pu:1' results 67 core mixed 6
}

checked() {
	SHMEMDEV_CHECK=1 results 11 core mixed 6
}

tunes() {
	local job=(oshrun -n 6 --bind-to core --map-by core)
	export SHMEMDEV_TUNING=$TMP/tuning
	LIMIT=120 succeeds "${job[@]}" shmemperf --tune --force --seconds 8 tree_
	expect_equal "$(grep -c '^tree_.*(tried ' "$TMP/out")" 2
	awk '/^tree_/ { print $1, "=", $3 }' "$TMP/out" >"$TMP/said"
	SHMEM_INFO=1 succeeds "${job[@]}" "$BUILD/examples/hello"
	grep -oP '^shmemdev:   \Ktree_\w+ = \w+(?=( \(default\))?$)' "$TMP/err" | diff "$TMP/said" -
}

absent() {
	SHMEMDEV_TIMEOUT=$((2 * SLOW))s stopped 'PE 8 has not arrived' absent long-absent
}

check "a large collective crosses each boundary once, up to 256 PEs" "$PROGRAMS/counts" large 256
check "results are right on more random machines" "$PROGRAMS/counts" random-machines 40
for mapping in core l3cache package; do
	check "a real job mapped by $mapping agrees with a serial model" results 22 "$mapping" mixed 18
done
check "and so does one of 67 PEs" many_pes
check "and one under random tunings" retuned 22 core mixed 18
check "and one in checked mode" checked
check "the tuner measures the tree's thresholds, and jobs take what it says" tunes
check "more calls that differ are caught" stopped 'PE 8 is in' barrier long-barrier long-root malloc
check "the time limit ends a wait for an absent PE" absent
check "a death ends the job" stopped 'PE 8 .*(KILL|illed)' dead long-dead
finish
