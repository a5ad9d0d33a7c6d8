#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The extensions of docs/ai.md, and their examples.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_BACKEND=memfd SEED=${SEED:-$RANDOM}
PROGRAMS=$BUILD/selftests/ai
echo "# SEED=$SEED"

# on 'PES...' PROGRAM ARGUMENT...
on() {
	local pes
	for pes in $1; do
		echo "on $pes PEs"
		succeeds oshrun -n "$pes" "$PROGRAMS/$2" "${@:3}"
	done
}

# with NAME=VALUE COMMAND...
with() {
	local -x "SHMEMDEV_$1"
	"${@:2}"
}

# Those tests whose data and synchronisation depend on the route
routed() {
	on 3 moves mixed 40
	on 3 moves long-blocks 3
	on 3 reductions floating 1
	on 3 forms mixed 1
	on 3 any_memory mixed 33
	on 3 tags mixed 3
	on 3 overlap traffic 2
	on 3 overlap chain 6
	on 3 overlap semaphores
	on 3 numbers accumulate 8
	on 3 numbers rma
}

example() {
	local pes
	for pes in 1 2 3 4 7; do
		succeeds oshrun -n "$pes" "$BUILD/examples/$1"
		expect_out "^$1: .* match the serial result"
	done
	SHMEMDEV_P2P_DISABLE=1 succeeds oshrun -n 3 "$BUILD/examples/$1"
	SHMEMDEV_CHECK=1 succeeds oshrun -n 3 "$BUILD/examples/$1"
}

# notices EXAMPLE SED-SCRIPT: with that fault planted, it must fail.
notices() {
	sed "$2" "$SRC/examples/$1.c" >"$TMP/faulty.c"
	succeeds oshcc "$TMP/faulty.c" -o "$TMP/faulty" -lm
	fails_with "^$1: .*wrong" oshrun -n 3 "$TMP/faulty"
}

examples_notice_faults() {
	notices moe 's/run_expert(inbox\[i\].expert/run_expert(0/'
	notices attention 's/&slots\[step % 2\]/\&slots[0]/'
	notices embedding 's/count, WIDTH, owner/count, WIDTH, 0/'
	notices reshard 's/&by_rows\[columns.first\]/by_rows/'
	notices workqueue 's/compute(task), 0/task, 0/'
}

levels() {
	export HWLOC_SYNTHETIC='pack:2 group:1 [numa] l3:2 core:2 pu:1'
	succeeds oshrun -n 8 --bind-to core --map-by core "$PROGRAMS/teams" levels 12448
	HWLOC_SYNTHETIC='pack:1 group:2 [numa] l3:1 core:3 pu:1' \
		succeeds oshrun -n 6 --bind-to core --map-by core "$PROGRAMS/teams" levels 13366
	succeeds oshrun -n 3 --bind-to none "$PROGRAMS/teams" levels 11113
}

# refused MISTAKE PATTERN
refused() {
	fails_with "PE [01]: $2" oshrun -n 2 "$PROGRAMS/misuse" mistake "$1"
	expect_status 1
}

# warned MISTAKE ROUTINE PES: so many of two PEs warn, and checked mode refuses it.
warned() {
	succeeds oshrun -n 2 "$PROGRAMS/misuse" mistake "$1"
	expect_err "PE 1: $2: warning: dest .* and source .* overlap; the result may be wrong"
	expect_equal "$(wc -l <"$TMP/err")" "$3"
	SHMEMDEV_CHECK=1 refused "$1" "$2: dest .* and source .* overlap"
}

overlapping_buffers() {
	warned alltoall-in-place shmem_alltoallmem 2
	warned alltoalls-in-place shmem_float_alltoalls 2
	warned fcollect-in-place shmem_fcollectmem 1
	warned collect-in-place shmem_collectmem 1
	on 2 misuse harmless
	expect_equal "$(<"$TMP/err")" ''
}

bad_collectives() {
	refused gather-root 'shmemx_float_gather: root PE 2 is out of range \(the team has 2 PEs\)'
	refused scatter-root 'shmemx_scattermem_nbi: root PE -1 is out of range'
	refused reduce-root 'shmemx_float_sum_reduce_root: root PE -1 is out of range'
	refused roots-differ 'shmemx_gathermem: .*root 0.*, but .*root 1|shmemx_gathermem: .*root 1.*root 0'
	refused huge 'shmemx_float_sum_reducescatter: the length at .* overflows'
	refused sizes-differ 'shmemx_float_max_reducescatter: .* of [48] bytes.*, but .* of [48] bytes'
	refused nbi-differ 'shmemx_fcollectmem_nbi: .* of [12] bytes.*, but .* of [12] bytes'
	refused private 'shmemx_scattermem: .*PE 1 is in shmemx_scattermem of 1 bytes from private memory'
	refused private-source 'shmem_float_sum_reduce: .*PE 1 is in [a-z_]* of [0-9]* bytes from private memory to 0x'
	refused private-null 'shmem_fcollectmem: dest is NULL'
	refused private-huge 'shmem_float_alltoall: the length .* overflows'
	refused private-overlap 'shmem_alltoallmem: dest .* and source .* overlap'
	refused counts-differ 'shmemx_allgathervmem: .* of [01] bytes in all.*, but .* of [01] bytes in all'
	SHMEMDEV_CHECK=1 refused past-block 'shmemx_allgathervmem: .* past the allocation of 64 bytes'
	refused no-counts 'shmemx_float_sum_reducescatterv: counts is NULL'
	refused null 'shmemx_scattermem: the local buffer is NULL'
	refused in-place 'shmemx_float_sum_reducescatter: dest and source overlap; .* block 1'
	refused overlap 'shmemx_float_avg_reduce: dest .* overlap, but are not the same'
	refused swapped 'shmemx_reduce_nbi: type 64 is not one of'
	refused op 'shmemx_reduce_nbi: op 0 is not one of'
	refused pair 'shmemx_reduce_nbi: op 68 needs a floating type'
	refused no-request 'shmemx_team_sync_nbi: the request is NULL'
	refused garbage 'shmemx_request_wait: the request at .* was never started'
	refused open-barrier 'shmemx_team_sync_nbi: the team is still in the barrier of'
	refused counts 'shmemx_float_alltoallv: .*counts\[1\] is 18446744073709551615, which overflow'
	refused aliased 'shmemx_float_alltoallv: received .* overlaps offsets or counts'
	refused onto-itself 'shmemx_float_alltoallv: dest .* overlaps the block for PE 1'
	with CHECK=1 refused past-end 'shmemx_gathermem: .*16 bytes'
}

bad_others() {
	refused index 'shmemx_float_accumulate_rows: indices\[1\] is 5, but the table has 5 rows'
	refused table 'shmemx_float_accumulate_rows: the length at .* overflows'
	refused unaligned 'shmemx_double_atomic_add: address .* is not aligned to 8 bytes'
	refused half-pe 'shmemx_half_p: PE 2 is out of range'
	refused semaphore 'shmemx_sem_wait: address .* is not symmetric'
	refused send-pe 'shmemx_send: PE 2 is out of range'
	refused recv-any 'shmemx_recv: PE -1 is out of range'
	refused no-room 'shmemx_send_tagged: it sends 8 bytes to PE 1, which has room for 4'
	refused not-shared 'shmemx_shared_free: address .* is not one that shmemx_shared_malloc returned'
	refused lengths 'shmemx_send: it sends 8 bytes to PE 1, which receives 4'
	refused group 'shmemx_group_end: this thread has not called shmemx_group_start'
	refused color 'shmemx_team_split_color: the color is -2'
	refused level 'shmemx_level_barrier: 9 is not one of the SHMEMX_LEVEL_'
	refused distance 'shmemx_pe_distance: PE 2 is out of range'
	on 2 misuse invalid-team
}

hangs() {
	export SHMEMDEV_TIMEOUT=1s
	refused both-send 'shmemx_send: timed out'
	expect_err 'PE 0 has waited .* in shmemx_send for PE 1 to receive 8 bytes'
	refused tags-differ '.*timed out'
	expect_err 'PE 0 has waited .* for PE 1 to receive 8 bytes with tag 9'
	expect_err 'PE 1 has waited .* for any PE to send 8 bytes with tag 3'
	refused absent '.*timed out'
	expect_err 'PE 0 has waited .* in shmemx_team_sync_nbi; PE 1 has not arrived'
}

moves() {
	on 16 moves mixed 30
	on '1 2 3 5' moves mixed 300
	expect_err 'PE .: shmemx_.*alltoallv.*: [0-9]+ elements arrive, but dest has room for [0-9]+'
}

death() {
	run oshrun -n 3 --survive "$PROGRAMS/misuse" death
	expect_out 'PE 0 went on'
	expect_out 'PE 1 went on'
}

profiled() {
	succeeds oshrun -n 2 --trace "$TMP/trace" "$PROGRAMS/overlap" long-then-short
	grep -q shmemx_group_end "$TMP/trace" || fail "the trace lacks the wait for messages"
}

benchmark() {
	BENCH_RUNS=1 BENCH_OPENMPI=/nonexistent succeeds "$SRC/tools/shmemperf/collectives.sh" \
		"$BUILD" {allreduce,reducescatter,allgather,moe}_4K sparse {half,bfloat16}_over_float_64K
	expect_equal "$(awk '$2 == "times" { print $1 }' "$TMP/out" | sort -u | wc -l)" 2
	expect_equal "$(awk '$2 == "ns" { print $1 }' "$TMP/out" | sort -u | wc -l)" 9
	expect_out 'Open MPI is left out'
}

check "half: every value and every tie converts as in the model" on 1 numbers conversions half
check "bfloat16: the same" on 1 numbers conversions bfloat16
check "each kernel for two 16-bit terms gives the model's bits for every value" on 1 two_terms values 6
check "each such kernel takes any length and alignment, also in place" on 1 two_terms shapes 4000
check "16-bit puts and gets" on '1 3' numbers rma
check "atomic addition loses nothing" on '2 3' numbers atomic-add
check "rows accumulate at any width and alignment" on '1 3' numbers accumulate 100
check "rows and single additions are atomic against each other" on 2 numbers contend
check "reduce-scatter and reduce to a root, on the standard's types" on '1 2 5' reductions standard
check "floating reductions round once, with NaNs" on '1 2 3 5' reductions floating 2
check "type and op constants name the typed routines" on 2 reductions constants
check "members may each take another form of any collective" on '1 2 5' forms mixed 3
check "a reduction of any type takes a private source" on '2 3' forms private 3
check "reductions that take a type and an op are the typed ones" on 3 forms untyped 3
check "gather, scatter and all-to-alls, blocking or not" moves
check "long blocks of an all-to-all" on '1 2 3' moves long-blocks 20
check "an allgather larger than the cache" on '2 3' moves huge
check "every collective takes any memory" on '1 2 3 5' any_memory mixed 220
check "also where the kernel will not copy between processes" on '2 3' any_memory refused 440
check "a long one takes bounded scratch" on 3 any_memory bounded
check "counts can be the result of an earlier request" on '2 3' any_memory counts-come-later
check "messages match by tag, from any source, into any memory" on '1 2 5' tags mixed 20
check "a team's end finishes its receives from any member" on 2 tags destroyed-open
check "a message with no tag has the tag 0" on 2 tags untagged
check "non-blocking collectives run in order" on '1 2 5' overlap chain 30
check "requests advance while their PE makes no call" on '2 3' overlap unattended
check "two teams' requests can be awaited in any order" on '2 3' overlap crossed
check "messages match in order, however they are posted" on '1 2 5' overlap traffic 10
check "a short message does not overtake a long one" on '1 2' overlap long-then-short
check "threads use requests, groups and a semaphore at once" on 2 overlap threads
check "semaphores count, and order data" on '1 3' overlap semaphores
check "teams by colour" on '1 2 7' teams colors 40
check "teams, barriers and distances by level" levels
for setting in P2P_DISABLE=1 BARRIER=dissemination BARRIER=tree CHECK=1; do
	check "with SHMEMDEV_$setting" with "$setting" routed
done
check "bad arguments of collectives" bad_collectives
check "overlapping buffers give a warning" overlapping_buffers
check "bad arguments of the rest" bad_others
check "the hang report shows messages and requests" hangs
check "shmem_finalize completes open requests" on 2 misuse restart
check "a death fails the requests that need the PE" death
check "the profiler sees messages" profiled
for name in moe attention embedding reshard workqueue; do
	check "example: $name" example "$name"
done
check "each example notices a planted fault" examples_notice_faults
check "the benchmark runs, and checks its results" benchmark
finish
