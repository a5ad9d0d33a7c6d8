# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Jobs whose PEs are killed or stopped at random moments, on either backend. Sourced after cases.sh.

SEED=${SEED:-$((RANDOM * 32768 + RANDOM))}

chaos_run() {
	local pes=$((3 + RANDOM % 4)) kind=$((RANDOM % 10)) moment=$((RANDOM % 20000 * SLOW))
	local victim=$((RANDOM % pes)) second
	local -x SHMEMDEV_OFFLOAD_SIZE=$((RANDOM % 2 ? 4096 : 1 << 30))
	echo "run $1 of SEED=$SEED: kind $kind, PE $victim of $pes after $moment us"
	local -x SEED=$((SEED + $1))

	if ((kind < 4)); then
		fails_with "^shmemdev: PE $victim was killed by signal 9" \
			oshrun -n "$pes" "$TMP/chaos" kill "$victim" "$moment"
		expect_status 137
	elif ((kind == 4)); then
		SHMEMDEV_TIMEOUT=$PATIENCE fails_with "^shmemdev:   PE $victim is stopped by a signal" \
			oshrun -n "$pes" "$TMP/chaos" stop "$victim" "$moment"
		expect_status 1
	elif ((kind < 8)); then
		succeeds oshrun -n "$pes" --survive "$TMP/chaos" survive "$victim" "$moment"
		expect_out "^survived $victim $victim$"
	else
		second=$(((victim + 1 + RANDOM % (pes - 1)) % pes))
		succeeds oshrun -n "$pes" --survive "$TMP/chaos" survive "$victim" "$moment" \
			"$second" $((moment + RANDOM % 15000))
		expect_out "^survived ($victim $second|$second $victim)$"
	fi
	! pgrep -f "^$TMP/chaos" || fail "a process is left"
}

# chaos RUNS
chaos() {
	local run files
	ln -sf "$PROGRAMS/chaos" "$TMP/chaos"
	files=$(ls -A /dev/shm)
	RANDOM=$SEED
	for ((run = 1; run <= $1; run++)); do
		chaos_run "$run"
	done
	expect_equal "$(ls -A /dev/shm)" "$files"
}
