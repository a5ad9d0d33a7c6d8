#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The Fortran routines that have a protocol of their own, through the network.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/../net/cluster.sh"

across_hosts() {
	command -v gfortran >/dev/null || skip "no gfortran"
	runs 2+2 "selftests/fortran/$1"
	expect_equal "$(grep -c '^passed$' "$TMP/out")" 4
}

check "locks on 2+2" across_hosts locks
check "collectives on 2+2" across_hosts collectives
finish
