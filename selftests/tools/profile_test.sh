#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# oshrun --profile and --trace, and the counters that a program can read.
# shellcheck source=selftests/tools/jobs.sh
. "$(dirname "$0")/jobs.sh"

PROGRAM=$HELPERS/profiled
PLANTED=$HELPERS/planted
PAGE=$TMP/page.html
TRACE=$TMP/trace.json

# profiled PES COMMAND...
profiled() {
	succeeds oshrun -n "$1" --profile="$PAGE" "${@:2}"
}

page_has() {
	grep -qF -- "$1" "$PAGE" || fail "the page lacks: $1"
}

# trace_gives FILTER VALUE
trace_gives() {
	expect_equal "$(jq -r "$1" "$TRACE")" "$2"
}

counters() {
	profiled 2 "$PROGRAM" count
	page_has "$(cat "$TMP/out")"
	SHMEMDEV_PROFILE=1 SHMEMDEV_OFFLOAD_SIZE=4K succeeds oshrun -n 2 "$PROGRAM" count
	expect_equal "$(cat "$TMP/err")" ''
	succeeds oshrun -n 2 "$PROGRAM" off
}

planted_faults() {
	profiled 2 "$BUILD/examples/heat" --steps 200 --slow 1 --cell-by-cell
	expect_err 'PE 1 is the straggler'
	expect_err 'Many small puts: 3276800 calls of shmem_double_p .* in send_row \(heat.c:[0-9]+\)'
	expect_err 'SHMEM_SYMMETRIC_SIZE=2M'
	page_has '<tr class=straggler><td>1<'
	page_has '>exchange<td>400<'
}

passed_on_delay() {
	profiled 5 "$PROGRAM" chain
	expect_err 'PE 1 is the straggler'
	! grep -q 'Many small' "$TMP/err" || fail "advice on puts that were few"
}

numa_advice() {
	local -x HWLOC_SYNTHETIC='package:2 numa:1 core:2 pu:1'
	profiled 2 --map-by numa "$PROGRAM" bulk
	expect_err '100% of the traffic \(95.37 MiB\) crossed NUMA nodes'
	profiled 2 "$PROGRAM" bulk
	! grep -q NUMA "$TMP/err" || fail "advice on traffic within a node"
}

batch_advice() {
	local how
	profiled 1 "$PROGRAM" scatter
	expect_err '50000 small operations, such as shmem_long_atomic_inc,'
	page_has 'try oshrun --batch'
	for how in cached fetching quiet; do
		profiled 1 "$PROGRAM" scatter "$how"
		! grep -q -e --batch "$TMP/err" || fail "advice where a batch cannot help: $how"
	done
}

hostile_text() {
	local label=$'</td><script>"x"\\&é\e[2J\xff\xe2\x80\xae'
	ln -s "$PROGRAM" "$TMP/<b>\"\$(x)"
	profiled 1 --trace "$TRACE" "$TMP/<b>\"\$(x)" label "$label"
	! grep -E '<script|<b>' "$PAGE" || fail "text became markup"
	! grep -q $'\e' "$PAGE" "$TMP/err" || fail "an escape got through"
	iconv -f UTF-8 -t UTF-8 "$PAGE" >/dev/null
	trace_gives '.traceEvents[] | select(.cat == "region").name' \
		'</td><script>"x"\&é\x1b[2J\xff\xe2\x80\xae'
}

trace() {
	echo "an older and much longer file $(seq 9999)" >"$TRACE"
	succeeds oshrun -n 2 --trace "$TRACE" "$PROGRAM" flood 10
	trace_gives '[.traceEvents[] | select(.name == "shmem_long_p" and .pid == 1 and
		.args == {bytes: 8, pe: 0} and .dur >= 0)] | length' 10
	trace_gives '.otherData | "\(.version) \(.dropped)"' '1 0'
}

bounded_trace() {
	local shortest
	succeeds oshrun -n 1 --trace "$TRACE" "$PROGRAM" flood 300000
	expect_err 'first 262144 events; 37857 were dropped'
	trace_gives '.otherData.dropped + (.traceEvents | length)' 300002
	expect_equal "oshrun: $(grep -oP '"advice":"\K[^"]*' "$TRACE")" "$(cat "$TMP/err")"
	expect_err '--trace-from TIME and --trace-until TIME'
	# The advised duration would have let this run's events fit.
	shortest=$(grep -oP -- '--trace-min \K[0-9.]+(?=us,)' "$TMP/err")
	(($(grep -oP '"dur":\K[0-9.]+' "$TRACE" | awk -v least="$shortest" '$1 >= least' | wc -l) <
		200000))
}

# Beyond 64 PEs each has less room, which no plan tells the PEs of another launcher.
wide_trace() {
	succeeds oshrun --wrap --trace "$TRACE" \
		oshrun -n 1 "$PROGRAM" flood 260000 : -n 64 "$PROGRAM" flood 0
	expect_err 'first 258111 events; 1890 were dropped, from [0-9.]+ m?s after shmem_init'
}

# chosen OPTION...: leaves PE 1's events in $events, each put as its number of bytes.
chosen() {
	succeeds oshrun --trace "$TRACE" "$@"
	events=$(jq -r '[.traceEvents[] | select(.ph == "X" and .pid == 1 and .name != "shmem_finalize") |
		if .cat == "region" then .name else .args.bytes end] | join(" ")' "$TRACE")
}

# The phases begin at 0, 0.4 and 0.8 s, or later on a busy machine.
window() {
	chosen -n 2 --trace-from 300ms --trace-until=0.79 "$PLANTED" phases 400
	expect_equal "$events" 'pause 2 inner solve pause'
}

region() {
	chosen -n 2 --trace-region solve "$PLANTED" phases 0
	expect_equal "$events" '2 inner solve'
	trace_gives '.otherData | "\(.dropped) \(.not_chosen)"' '0 20'
	SHMEMDEV_TRACE_REGION=inner chosen -n 2 "$PLANTED" phases 0
	expect_equal "$events" '1 inner 2 inner 3 inner'
	chosen -n 2 --trace-region solv "$PLANTED" phases 0
	expect_err "the trace is empty: none of 26 events was chosen.*'solve'"
}

shortest() {
	chosen -n 2 --trace-min 100ms --profile="$PAGE" "$PLANTED" phases 100
	expect_equal "$events" 'pause pause'
	page_has '>shmem_putmem<td>6<'
}

bad_choices() {
	refuses 2 '--trace-min chooses what a trace has; add --trace FILE' oshrun --trace-min 1us true
	refuses 2 "--trace-from: 'soon' is not a time" oshrun --trace "$TRACE" --trace-from soon true
	refuses 2 'UNTIL="1s" is not later than SHMEMDEV_TRACE_FROM="2s"' \
		oshrun --trace "$TRACE" --trace-from 2s --trace-until 1s true
	SHMEMDEV_TRACE_MIN=x fails_with 'SHMEMDEV_TRACE_MIN="x" is not a time' "$PROGRAM" off
	refuses 2 '--wrap needs --profile or --trace' oshrun --wrap true
	refuses 2 "-n does not go with --wrap, which leaves the job to 'true'" \
		oshrun -n 2 --wrap --trace "$TRACE" true
}

other_launcher() {
	command -v mpirun.openmpi >/dev/null || skip "Open MPI is not installed"
	SHMEMDEV_TRACE_REGION='write' chosen --wrap \
		mpirun.openmpi --allow-run-as-root --oversubscribe -n 1 "$PLANTED" phases 0 : \
		-n 1 "$PLANTED" phases 0
	expect_equal "$events" '3 inner write'
}

compressed() {
	succeeds oshrun -n 1 --trace "$TRACE.gz" "$PROGRAM" flood 10000
	gzip -dc "$TRACE.gz" >"$TRACE"
	trace_gives '.traceEvents | length' 10002
	(($(stat -c %s "$TRACE.gz") * 8 < $(stat -c %s "$TRACE")))
	ln -s /dev/full "$TMP/full.gz"
	fails_with "cannot write .*full.gz': gzip has failed" \
		oshrun -n 1 --trace "$TMP/full.gz" "$PROGRAM" flood 100000
	succeeds env PATH=/nowhere "$BUILD/bin/oshrun" -n 1 --trace "$TRACE.gz" "$PROGRAM" flood 1
	expect_err 'is not compressed, as gzip does not run'
	jq -e .traceEvents "$TRACE.gz"
}

after_a_crash() {
	run oshrun -n 1 --profile="$PAGE" "$PROGRAM" crash
	expect_status 137
	expect_err 'shmem_long_p +77 '
}

after_a_stray_store() {
	profiled 1 --trace "$TRACE" "$PROGRAM" scribble
	expect_err 'shmem_long_p +77 '
	trace_gives '.otherData.dropped' 0
}

from_a_constructor() {
	printf '%s\n' '#include <shmemx.h>' '#include <unistd.h>' \
		'__attribute__((constructor)) static void load(void)' \
		'{ usleep(300000); shmemx_region_begin("loading"); shmemx_region_end(); }' >"$TMP/late.c"
	succeeds oshcc -shared -fPIC "$TMP/late.c" -o "$TMP/late.so"
	profiled 1 "$PROGRAM" loads "$TMP/late.so"
	page_has loading
	page_has put_soon
}

files() {
	refuses 2 "--trace: cannot write '/no/such': No such file" oshrun -n 1 --trace /no/such true
	fails_with "cannot write '/dev/full': No space" oshrun -n 1 --profile=/dev/full "$PROGRAM" flood 1
	succeeds oshrun -n 1 --wdir "$TMP" --profile true
	expect_err 'the profile is empty'
	grep -q 'name=shmemdev-profile content=1' "$TMP"/shmem-profile-*.html
}

large_job() {
	profiled 100 "$PROGRAM" flood 1
	page_has 'Each row and column stands for 3 PEs'
	page_has '24 bytes in 3 operations'
}

check "counters and the heat map equal the traffic made" counters
check "the profile names a slow PE and a flood of small puts" planted_faults
check "a PE that only passes a delay on is not the straggler" passed_on_delay
check "traffic between NUMA nodes gets advice" numa_advice
check "long runs of small operations get advice" batch_advice
check "labels and paths stay text" hostile_text
check "the trace has each call" trace
check "the trace is bounded, counts what it drops, and says what to choose" bounded_trace
check "a window of the trace can be chosen" window
check "a region of the trace can be chosen" region
check "a shortest duration can be chosen, and the profile still counts all" shortest
check "a choice that cannot be meant is refused" bad_choices
check "another launcher's job can be traced, with a choice by variable" other_launcher
check "a wide job of another launcher says when its trace was full" wide_trace
check "a trace can be compressed" compressed
check "a job that crashes still has a profile" after_a_crash
check "a PE that overwrites the plan of the profile does oshrun no harm" after_a_stray_store
check "a library's constructor can make calls while another thread is profiled" from_a_constructor
check "files that cannot be written are named" files
check "a large job's heat map is binned" large_job
check "an end with no region is an error" fails_with 'shmemx_region_end: this thread is in no region' \
	oshrun -n 1 --profile="$PAGE" "$PROGRAM" unbalanced
finish
