# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: runs the conformance programs, with the caller's SHMEMDEV_* settings.
#
#   SEED   repeats the random choices of an earlier run

PROGRAMS=$BUILD/selftests/conformance
ALL_PROGRAMS=(setup legacy profiling memory teams contexts rma atomics ordering waits locks barriers
	collectives active_sets threads)
export SEED=${SEED:-$((RANDOM << 15 | RANDOM))}
echo "# SEED=$SEED"

# conforms PES PROGRAM [TEST]: every PE has to reach the end of the program.
conforms() {
	succeeds oshrun -n "$1" ${MODE:+"$MODE"} "$PROGRAMS/$2" "${@:3}"
	expect_equal "$(grep -E "^PE [0-9]+ of $1 passed$" "$TMP/out" | sort -u | wc -l)" "$1"
}

# check_algorithm BARRIER PES: these are for large teams with a CPU each, which few test machines have.
check_algorithm() {
	local program
	for program in setup teams barriers collectives threads; do
		SHMEMDEV_BARRIER=$1 check "$program on $2 PEs, with $1" conforms "$2" "$program"
	done
}

# check_mode OPTION PES: a correct program passes in each mode of oshrun.
check_mode() {
	local program
	for program in "${ALL_PROGRAMS[@]}"; do
		MODE=$1 check "$program on $2 PEs, with $1" conforms "$2" "$program"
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
		for program in "${ALL_PROGRAMS[@]}"; do
			check "$program on $pes PEs" conforms "$pes" "$program"
		done
		check "global_exit on $pes PEs" global_exit_ends_the_job "$pes"
	done
}
