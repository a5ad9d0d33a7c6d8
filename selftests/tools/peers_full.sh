#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shmemperf's applications must build, and pass their checks, on another OpenSHMEM too.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

APPLICATIONS=(histogram index_gather breadth_first bucket_sort stencil)

# One failure would cost Open MPI its whole column of `make bench`.
beside_open_mpi() {
	local name
	/usr/bin/oshcc --showme:version 2>&1 | grep -q 'Open SHMEM' || skip "Open MPI is not installed"
	export BENCH_RUNS=1 BENCH_FIGURES=${APPLICATIONS[*]} BENCH_CFLAGS=-O1
	LIMIT=600 succeeds "$SRC/tools/shmemperf/bench.sh" "$BUILD"
	expect_equal "$(grep 'left out' "$TMP/out" || true)" ''
	expect_out '^figure .* Open MPI'
	for name in "${APPLICATIONS[@]}"; do
		expect_out "^$name +ms +[0-9.]+ +[0-9.]+"
		expect_out "^batch_$name +ms +[0-9.]+ +[0-9.]+"
	done
}

check "the applications run beside Open MPI's, with and without --batch" beside_open_mpi
finish
