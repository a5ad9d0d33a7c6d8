#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Chaos on three hosts: PEs are killed or stopped, hosts die, and links are cut.
#
#   RUNS    how many, from the one numbered FIRST (1). Each depends only on SEED and its number.
#   JOBS    how many go on at once, each on three hosts of its own. They mostly wait for silence.
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
# shellcheck source=selftests/net/recovery.sh
. "$HOSTS_FOLDER/recovery.sh"
RUNS=${RUNS:-40} JOBS=${JOBS:-2} FIRST=${FIRST:-1}

if [[ ${LANE:-} ]]; then
	for ((run = FIRST + LANE - 1; run < FIRST + RUNS; run += JOBS)); do
		check "run $run of SEED=$SEED" chaos_run "$run"
	done
	finish
fi

lanes=$(mktemp -d)
for ((lane = 1; lane <= JOBS; lane++)); do
	ISOLATED='' LANE=$lane "$0" >"$lanes/$lane" 2>&1 &
done
wait

all_runs_pass() {
	grep -hv '^ok ' "$lanes"/* || true
	expect_equal "$(cat "$lanes"/* | grep -c '^ok .* run ')" "$RUNS"
}

check "survivors reach the serial answer, $RUNS times" all_runs_pass
rm -r "$lanes"
finish
