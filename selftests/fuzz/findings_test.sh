#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Inputs on which a fuzz target once failed, and which no real job can be made to give.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/fuzz/seeds.sh
. "$(dirname "$0")/seeds.sh"

replays() {
	local seed
	unpack_seeds "$1"
	for seed in "$TMP/$1"/*; do
		echo "line ${seed##*/} of seeds/$1"
		"$BUILD/selftests/fuzz/replay_$1" <"$seed"
	done
}

check "a huge CPU quota is not taken for none of a CPU" replays machine
check "a malformed message touches nothing outside its area, and ends no copy" replays network
check "a job file that counts more PEs than it holds is refused" replays status
check "a start from a unique id takes any letters" replays unique_id
check "a tuning file is taken in range or not at all, and is written back alike" replays tuning
finish
