# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: runs the conformance programs, with the caller's SHMEMDEV_* settings.
#
#   SEED   repeats the random choices of an earlier run

PROGRAMS=$BUILD/selftests/conformance
export SEED=${SEED:-$((RANDOM << 15 | RANDOM))}
echo "# SEED=$SEED"

# conforms PES PROGRAM [TEST]: every PE has to reach the end of the program.
conforms() {
	succeeds oshrun -n "$1" "$PROGRAMS/$2" "${@:3}"
	expect_equal "$(grep -E "^PE [0-9]+ of $1 passed$" "$TMP/out" | sort -u | wc -l)" "$1"
}

# The library picks this barrier for large teams with a CPU each, which few test machines have.
check_dissemination() {
	local program
	for program in setup teams barriers collectives threads; do
		SHMEMDEV_BARRIER=dissemination \
			check "$program on $1 PEs, with dissemination" conforms "$1" "$program"
	done
}

global_exit_ends_the_job() {
	run oshrun -n "$1" "$PROGRAMS/global_exit"
	expect_status 7
	expect_equal "$(grep -c 'was here' "$TMP/out")" "$1"
}

# check_programs PES...
check_programs() {
	local pes program
	for pes in "$@"; do
		for program in setup legacy profiling memory teams contexts rma atomics ordering \
			waits locks barriers collectives active_sets threads; do
			check "$program on $pes PEs" conforms "$pes" "$program"
		done
		check "global_exit on $pes PEs" global_exit_ends_the_job "$pes"
	done
}
