#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The whole conformance suite through the network, on each layout.
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
# shellcheck source=selftests/conformance/programs.sh
. "$SRC/selftests/conformance/programs.sh"

# Each of the atomics' round trips can lose a time slice to whatever else the machine runs.
export LIMIT=300

for layout in 3apart 1+2 2+2 2+1+2 4dealt; do
	check_conformance "$layout" "${ALL_PROGRAMS[@]}"
	check "global_exit on $layout" ends_the_job "$layout"
done
for mode in CHECK=1 P2P_DISABLE=1; do
	for program in rma ordering collectives; do
		check "$program on 2+1, with $mode" with "$mode" passes 2+1 "$PROGRAMS/$program"
	done
done
finish
