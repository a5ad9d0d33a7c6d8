#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The collectives across hosts: what each sends, and its results against a serial model.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
# The program's buffers are mostly unused.
export SHMEMDEV_POPULATE=0

finds_mismatch() {
	on "$1" "$BUILD/selftests/net/collectives" mismatch
	expect_status 1
	expect_err 'PE 2 is in shmem_int_sum_reduce of 400004 bytes'
}

warns_of_overlaps() {
	local mistake
	for mistake in broadcast-shifts collect-on-set; do
		on 1+2 "$BUILD/selftests/ai/misuse" mistake "$mistake"
		expect_status 0
		expect_err "PE .: shmem_${mistake%%-*}(mem|64): warning: dest .*overlap"
	done
}

for layout in 2+2 1+2 5dealt 2+1+2; do
	check "messages, bytes and trips on $layout" runs "$layout" selftests/net/collectives counts
done
check "results on 2+2+1" runs 2+2+1 selftests/net/collectives model 100
check "all learn of one member's overflow" runs 2+2 selftests/net/collectives overflow 1500000
check "lengths that differ within a host are found" finds_mismatch 1+2
check "overlapping buffers give a warning" warns_of_overlaps
finish
