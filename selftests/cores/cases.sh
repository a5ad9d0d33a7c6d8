# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the two suites of collectives on many cores share.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
export SHMEMDEV_BACKEND=memfd SEED=${SEED:-$RANDOM}
PROGRAMS=$BUILD/selftests/cores
echo "# SEED=$SEED"

# PEs that share CPUs would take the flat barrier, and so not follow a tree.
export HWLOC_SYNTHETIC='package:2 numa:2 l3:2 core:3 pu:1' SHMEMDEV_BARRIER=tree

# results PES MAPPING CASE ARGUMENT...
results() {
	succeeds oshrun -n "$1" --bind-to core --map-by "$2" "$PROGRAMS/results" "${@:3}"
}

# The same, with other settings in every third round
retuned() {
	RETUNE=1 results "$@"
}

# stopped PATTERN MISTAKE...: no PE gets past the collective.
stopped() {
	local mistake
	for mistake in "${@:2}"; do
		fails_with "$1" oshrun -n 10 --bind-to core --map-by core "$PROGRAMS/results" \
			mismatch "$mistake"
		expect_equal "$(grep -c 'went on' "$TMP/out")" 0
	done
}
