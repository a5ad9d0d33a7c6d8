#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The benchmark runs, checks what it moves, and does its sums right. Nothing here is timed.
# shellcheck disable=SC2016,SC2317 # quoted scripts are for the PEs; check calls the functions
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

folder=$SRC/tools/shmemperf

all_figures() {
	LIMIT=300 succeeds oshrun -n 2 shmemperf
	expect_lines 37 '^[a-zA-Z0-9_]+ [0-9.]+ (ns|GB/s)$'
}

filters() {
	succeeds oshrun -n 2 shmemperf g_8 p_q
	expect_equal "$(cut -d' ' -f1 "$TMP/out" | xargs)" 'p_quiet g_8'
	succeeds oshrun -n 3 shmemperf
	expect_equal "$(cut -d' ' -f1 "$TMP/out")" barrier_3pe
	fails_with 'no figure' oshrun -n 2 shmemperf nothing
	fails_with 'at least 2 PEs' oshrun -n 1 shmemperf
}

sweep_as_json() {
	succeeds oshrun -n 2 shmemperf --json --sweep put@8 broadcast@32
	expect_equal "$(jq -r '"\(.version) \(.figures | map(select(.value > 0).name) | join(" "))"' \
		"$TMP/out")" '1 put@8 broadcast@32 put@8192 broadcast@32768 put@8388608'
}

threads() {
	succeeds oshrun -n 2 --bind-to none shmemperf --threads 3
	expect_out '^p_quiet_3threads [0-9.]+ M/s$'
	fails_with 'from 1 to 256' oshrun -n 2 shmemperf --threads 0
	fails_with 'unknown option' oshrun -n 2 shmemperf --fast
}

applications() {
	LIMIT=300 succeeds oshrun -n 3 shmemperf --apps
	expect_equal "$(awk '$2 > 0 && $3 == "ms" { print $1 }' "$TMP/out" | xargs)" \
		'histogram index_gather breadth_first bucket_sort stencil'
	fails_with 'neither --sweep' oshrun -n 2 shmemperf --apps --sweep
}

# loses FIGURE ROUTINE
loses() {
	echo "void $2(void) {}" | cc -shared -fPIC -x c - -o "$TMP/lossy.so"
	fails_with "$1: check failed" oshrun -n 2 -x LD_PRELOAD="$TMP/lossy.so" shmemperf "${@:3}" "$1"
}

further_peer() {
	export BENCH_RUNS=1 BENCH_FIGURES=g_8 BENCH_OPENMPI=$TMP BENCH_CFLAGS=-O0
	BENCH_PEERS="twin=oshcc,oshrun broken=false,oshrun" succeeds "$folder/bench.sh" "$BUILD"
	expect_out '^figure +unit +shmemdev +(device +)?twin .*times as fast'
	expect_out '^inline_g_8 +ns +[0-9.]+ +[0-9.]+'
	expect_out '^broken is left out: it does not build'
	BENCH_PEERS=twin refuses 1 BENCH_PEERS "$folder/bench.sh" "$BUILD"
}

notices_lost_data() {
	loses put_4K shmem_putmem
	loses histogram shmem_long_atomic_add --apps
	loses index_gather shmem_long_get_nbi --apps
	loses breadth_first shmem_int_p --apps
	loses bucket_sort shmem_int_put --apps
	loses stencil shmem_putmem --apps
}

table() {
	printf '%s\n' 'shmemdev a 9 ns' 'shmemdev a 100 ns' 'shmemdev a 10 ns' 'openmpi a 40 ns' \
		'openmpi a 60 ns' 'limit a 4 ns' 'shmemdev b 8 GB/s' 'openmpi b 2 GB/s' >"$TMP/samples"
	succeeds awk -f "$folder/table.awk" "$TMP/samples"
	expect_out '^a +ns +10.0 +50.0 +4.00 +5.00 +2.50$'
	expect_out '^b +GB/s +8.00 +2.00 +- +4.00 +-$'
}

device_is_no_peer() {
	printf '%s\n' 'shmemdev a 10 ns' 'device a 5 ns' 'openmpi a 40 ns' >"$TMP/samples"
	succeeds awk -f "$folder/table.awk" "$TMP/samples"
	expect_out '^figure +unit +shmemdev +device +Open MPI +times as fast$'
	expect_out '^a +ns +10.0 +5.00 +40.0 +4.00$'
}

like_with_like() {
	printf '%s\n' 'shmemdev a 10 ns 40 42' 'shmemdev a 50 ns 200 190' 'shmemdev a 999 ns 40 200' \
		'openmpi a 30 ns 41 40' 'openmpi a 100 ns 200 200' >"$TMP/samples"
	succeeds "$folder/tables.sh" "$TMP/samples" 8
	expect_equal "$(awk '/^With/ { print $4 } /^a / { print $NF }' "$TMP/out" | xargs)" '40 3.00 200 2.00'
}

one_distance() {
	printf 'shmemdev a 10 ns %s\n' '30 30' '7'{0..9}' 76' >"$TMP/samples"
	succeeds "$folder/tables.sh" "$TMP/samples" 8
	expect_equal "$(grep '^With' "$TMP/out")" 'With the cores 74 ns apart:'
}

bench_without_a_peer() {
	export BENCH_RUNS=1 BENCH_FIGURES='g_8 launch_2 stencil' BENCH_OPENMPI=$TMP BENCH_CFLAGS=-O0
	succeeds "$folder/bench.sh" "$BUILD"
	expect_out '^shmemdev on the memfd backend'
	expect_out '^g_8 +ns +[0-9.]+'
	expect_out '^launch_2pe +ms +[0-9.]+'
	expect_out '^stencil +ms +[0-9.]+'
	expect_out '^batch_stencil +ms +[0-9.]+'
	expect_out '^Open MPI is left out: .*install'
	expect_lines 0 'limit is left out: it does not build'
	BENCH_RUNS=x refuses 1 BENCH_RUNS "$folder/bench.sh" "$BUILD"
}

check 'every figure passes its own checks' all_figures
check 'figures are chosen by name and PE count' filters
check 'a sweep of sizes as JSON' sweep_as_json
check 'threads' threads
check 'the applications pass their own checks' applications
check 'the comparison takes further peers' further_peer
check 'lost data fails the check' notices_lost_data
check 'the table has medians and ratios of times' table
check 'the device has a column, and counts as no peer' device_is_no_peer
check 'figures are compared at one distance between the cores' like_with_like
check 'a rare close moment makes no second table' one_distance
check 'the comparison leaves out a missing peer, and says so' bench_without_a_peer
finish
