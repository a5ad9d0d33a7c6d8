#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Every routine of OpenSHMEM 1.6, at several job sizes.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/conformance/programs.sh
. "$SRC/selftests/conformance/programs.sh"

same_bits_in_two_runs() {
	local first
	conforms 5 collectives floating_point_is_reproducible
	expect_out '^digest '
	first=$(grep '^digest ' "$TMP/out")
	conforms 5 collectives floating_point_is_reproducible
	expect_equal "$(grep '^digest ' "$TMP/out")" "$first"
}

check_programs 1 2 3 4 8
check_algorithm dissemination 5
check_algorithm tree 7
check_mode --check 3
check_mode --survive 3
check_mode --profile=/dev/null 2
check "random splits on 19 PEs" conforms 19 teams random_nested_splits
check "random collectives on 21 PEs" conforms 21 collectives random_calls_on_random_teams
check "active sets on 18 PEs" conforms 18 active_sets whole_job
check "floating-point reductions give the same bits in two runs" same_bits_in_two_runs
finish
