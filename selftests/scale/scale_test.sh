#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# One host's share of a job of up to 262,144 PEs. absent.c answers for the other hosts.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
PROGRAMS=$BUILD/selftests/scale
MOST=262144
export HERE=${HERE:-4} SEED=${SEED:-$RANDOM} SHMEM_SYMMETRIC_SIZE=4M SHMEMDEV_BACKEND=memfd
echo "# SEED=$SEED"

mkdir "$TMP/lib"
cp "$BUILD/lib/libshmemdev.so.1" "$TMP/lib"
cp "$PROGRAMS/absent.so" "$TMP/lib/libshmemdev-pmix.so"
ln -s libshmemdev-pmix.so "$TMP/lib/libshmemdev-ucx.so"

# start NPES CASE
start() {
	local rank
	started=()
	: >"$TMP/board" && : >"$TMP/out" && : >"$TMP/err"
	for ((rank = 0; rank < HERE; rank++)); do
		NPES=$1 RANK=$rank BOARD=$TMP/board PMIX_NAMESPACE=absent LD_LIBRARY_PATH=$TMP/lib \
			timeout -k 2 $((60 * SLOW)) "$PROGRAMS/share" "$2" >>"$TMP/out" 2>>"$TMP/err" &
		started+=($!)
	done
}

# all_end_with STATUS
all_end_with() {
	local pid
	for pid in "${started[@]}"; do
		wait "$pid" && status=0 || status=$?
		expect_status "$1"
	done
}

# Each figure is the sum over the host's PEs.
measure() {
	start "$1" measure
	all_end_with 0
	awk 'NF == 2 { sum[$1] += $2 } END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' \
		"$TMP/out" | sort >"$TMP/figures-$1"
}

# figure NAME NPES
figure() {
	awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }' "$TMP/figures-$2"
}

# Each size is four times the last, and may take an eighth more than that, since the PEs race to free
# their tables. A table of all pairs would take sixteen times as much.
grows_linearly() {
	local npes name less more
	for npes in $((MOST / 16)) $((MOST / 4)) $MOST; do
		measure "$npes"
	done
	for npes in $((MOST / 4)) $MOST; do
		for name in private shared peak length rounds fetched connections messages sent; do
			less=$(figure "$name" $((npes / 4))) more=$(figure "$name" "$npes")
			((less && 2 * more <= 9 * less)) || fail "$name grows from $less to $more at $npes PEs"
		done
	done
}

# at_most NAME LIMIT
at_most() {
	local value
	[[ -e $TMP/figures-$MOST ]] || measure "$MOST"
	value=$(figure "$1" "$MOST")
	((value <= $2)) || fail "$1 is $value, and may be $2 at most"
}

# The limits are in bytes for each PE of the job.
tables_are_shared() {
	at_most private $((HERE * 112 * MOST))
	at_most shared $((256 * MOST))
	at_most fetched $(((HERE * 128 + 640) * MOST))
	at_most connections 40
}

works() {
	start "$MOST" work
	all_end_with 0
	expect_out "^PE $((MOST - 1)) of $MOST passed"
}

calls_everyone() {
	HERE=2 start "$MOST" call-everyone
	all_end_with 0
	expect_out "^connections $((MOST / 2 - 1))$"
}

reports() {
	SHMEMDEV_TIMEOUT=$SLOW start "$MOST" straggler
	all_end_with 1
	expect_err "shmem_barrier_all: timed out .*; PE $((MOST - 1)) has not arrived"
	expect_err " PE $((MOST - 1)) is asleep outside the library"
	expect_err "this leaves out 262[0-9]* of the $MOST PEs"
	awk '$1 == "connections" && $2 > 40 { exit 1 }' "$TMP/out" || fail "it has called on all hosts"
}

tool_shows() {
	shmemtool --json -d pid "$(sed -n "s/^PE $((MOST - 1)) is ready as process //p" "$TMP/out")" \
		>"$TMP/json" 2>&1 && grep -q "$1" "$TMP/json"
}

shmemtool_reads() {
	start "$MOST" straggler
	trap 'kill "${started[@]}"' EXIT
	eventually tool_shows "PEs $((MOST - HERE))-$((MOST - 2)) have waited .* PE $((MOST - 1)) has not"
	expect_equal "$(jq -r '.jobs[].pes[].rank' "$TMP/json" | xargs)" \
		"$(seq $((MOST - HERE)) $((MOST - 1)) | xargs)"
}

# refused NPES CASE PATTERN
refused() {
	start "$1" "$2"
	all_end_with 1
	expect_err "$3"
}

limits() {
	refused $((MOST + HERE)) measure "of $((MOST + HERE)) is out of range .a job has 1 to $MOST PEs"
	CROWDED=$((4096 + HERE)) refused $((4096 + 2 * HERE)) measure 'the host of PE 0 has more than 4096 PEs'
	CROWDED=4096 refused $((8192 + HERE)) private-alltoall \
		"with 4096 PEs on a host, the stage has room for 6784 members, not $((8192 + HERE))"
	SHMEMDEV_PROFILE=1 SHMEMDEV_PROFILE_FOLDER=$TMP refused 8192 measure \
		'a profile or a trace can have 4096 PEs at most'
}

oshrun_limits() {
	export SHMEMDEV_LAUNCHER=echo
	succeeds oshrun --host a,b -n "$MOST" true
	expect_out " -n $MOST "
	fails_with "not a number from 1 to $MOST" oshrun --host a -n $((MOST + 1)) true
	fails_with "a job can have at most $MOST PEs" oshrun --host a -n "$MOST" true : -n 1 true
	fails_with 'a host can have at most 4096 PEs' oshrun -n 4097 true
	fails_with 'a host can have at most 4096 PEs' oshrun --host a,b -N 4097 true
	fails_with 'a trace can have at most 4096 PEs' oshrun --host a,b -n 4097 --trace "$TMP/t" true
}

check "a host's memory and messages grow at most linearly" grows_linearly
for npes in $((MOST / 16)) $((MOST / 4)) $MOST; do
	[[ ! -e $TMP/figures-$npes ]] || echo "# $npes PEs: $(xargs <"$TMP/figures-$npes")"
done
check "the large tables exist once for each host" tables_are_shared
check "the last PEs of the largest job reach each other and the first" works
check "a PE has links to half of the largest job" calls_everyone
check "a time limit names the PE that has not arrived" reports
check "shmemtool reads a host of the largest job" shmemtool_reads
check "a wait's members are told at every size" succeeds "$PROGRAMS/members"
check "the library refuses what is too large" limits
check "and so does oshrun" oshrun_limits
finish
