#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# PEs that each have a container, and share only /dev/shmem0. containers_full.sh asks for more.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/comm/cases.sh
. "$SRC/selftests/comm/cases.sh"

JOB=$BUILD/selftests/containers/job
# A network namespace begins with even its loopback down.
CONTAINER=(unshare --user --map-root-user --pid --fork --kill-child --mount-proc --ipc --net)
YAMA=/proc/sys/kernel/yama/ptrace_scope
MAX_FILES=/sys/module/shmemdev/parameters/max_user_files
export CONTAINERS=1

# start USER RANK CASE: one of 3 PEs. The last makes the id, and leaves it in a file.
start() {
	RANK=$2 NPES=3 ID_FILE=$TMP/ids/id as-user "$1" "${CONTAINER[@]}" "$JOB" "$3" \
		>>"$TMP/out" 2>>"$TMP/err" &
	pids[$2]=$!
}

begin() {
	rm -rf "$TMP"/{ids,out,err}
	chmod a+x "$TMP"
	mkdir -m 777 "$TMP/ids"
	pids=()
	trap 'kill -KILL "${pids[@]}" 2>/dev/null || :' EXIT
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

# ends STATUS RANK...
ends() {
	local rank
	for rank in "${@:2}"; do
		eventually has_ended "${pids[rank]}"
		status=0
		wait "${pids[rank]}" || status=$?
		unset "pids[rank]"
		expect_status "$1"
	done
}

start_all() {
	begin
	for rank in 0 1 2; do
		start alice "$rank" "$1"
	done
}

all_passed() {
	expect_equal "$(grep -c '^PE . of 3 passed$' "$TMP/out")" 3
	[[ ! -s $TMP/err ]] || fail "the library has spoken"
	! grep -v 'passed$' "$TMP/out" || fail "UCX has spoken"
}

by_id() {
	start_all work
	ends 0 0 1 2
	all_passed
}

# without_ucx COMMAND...: the library prefers a plug-in in its own folder, and this one is empty.
without_ucx() {
	mkdir -p "$TMP/lib"
	cp "$BUILD/lib/libshmemdev.so.1" "$TMP/lib"
	: >"$TMP/lib/libshmemdev-ucx.so"
	LD_PRELOAD=$TMP/lib/libshmemdev.so.1 "$@"
}

by_oshrun() {
	succeeds as-user alice oshrun -n 3 "${CONTAINER[@]}" "$JOB" work
	all_passed
}

by_hydra() {
	local libraries=("$MPICH_FILES"/usr/lib/*-linux-gnu)
	[[ $MPICH_FILES ]] || skip "Hydra needs apt's packages"
	LD_LIBRARY_PATH=${libraries[0]} succeeds "$MPICH_FILES/usr/bin/mpiexec.hydra" \
		-launcher fork -n 3 "${CONTAINER[@]}" "$JOB" work
	all_passed
}

all_are_ready() {
	[[ $(grep -c ready "$TMP/out") == 3 ]]
}

# Killing unshare kills its child.
death() {
	start_all hang
	eventually all_are_ready
	kill -KILL "${pids[1]}"
	ends 1 0 2
	expect_err 'lost PE 1 on .*: it ended without shmem_finalize'
}

has_reported() {
	grep -q 'in shmem_barrier_all' "$TMP/err" && grep -q 'in shmem_long_wait_until' "$TMP/err"
}

# The limit must be too long for any wait of the start.
hang() {
	SHMEMDEV_REPORT_AFTER=$((SLOW / 3 + 1))s start_all hang
	eventually has_reported
	expect_err 'PEs 0,2 have waited .* in shmem_barrier_all; PE 1 has not arrived'
	expect_err 'PE 1 has waited .* in shmem_long_wait_until'
}

# PE 0 has no limit: it must notice that the maker of the id has gone.
never_comes() {
	begin
	start alice 0 work
	SHMEMDEV_TIMEOUT=1s start alice 2 work
	ends 1 0 2
	expect_err 'PE 2: .*timed out .*not all of 3 PEs have come'
	expect_err 'PE 0: .*lost the process that made the id: it has ended'
}

another_user() {
	begin
	start alice 0 work
	start bob 1 work
	start alice 2 work
	ends 1 1
	expect_err 'PE 1: .*shares no device with this one'
	: >"$TMP/err"
	start alice 1 work
	ends 0 0 1 2
	all_passed
}

# As on a module that has none
without_inboxes() {
	local before
	before=$(<"$MAX_FILES")
	# shellcheck disable=SC2064 # the value is local
	trap "echo $before >$MAX_FILES" EXIT
	echo 0 >"$MAX_FILES"
	SHMEMDEV_TIMEOUT=2s fails_with 'or in another container' "$COMM/life" many id
}

# quota_ends STEP ERROR
quota_ends() {
	begin
	start alice 0 work
	SHMEMDEV_TIMEOUT=$((SLOW * 2))s QUOTA_ENDS=$1 start alice 1 work
	start alice 2 work
	ends 1 0 1 2
	expect_err "cannot pass the statics to $2: this user has reached the module's max_user_files"
}

foreign_pid() {
	SHMEMDEV_REPORT_AFTER=$((SLOW / 3 + 1))s start_all stray
	eventually grep -q 'PE 1 is running' "$TMP/err"
	expect_err 'PE 1 is running, and not waiting \(process 1 of another PID namespace\)'
}

foreign_pids_held() {
	start_all hold
	eventually grep -q 'PE:process' "$TMP/err"
	expect_err 'PE:process 0:1 1:\(container\) 2:\(container\)$'
}

# One container, in which PE 1 gets no inbox for the job's file
mixed_container() {
	CONTAINER=(env)
	begin
	start alice 0 one-host
	QUOTA_ENDS=2 start alice 1 one-host
	start alice 2 one-host
	ends 0 0 1 2
}

# outnumber COUNT OWN SHARED: whether 2 PEs outnumber their CPUs, given the microseconds in 100,000
# that each one's cgroup allows, and the cgroup above both
outnumber() {
	local top=/sys/fs/cgroup/containers.$2.$3
	mkdir "$top"
	echo +cpu >"$top/cgroup.subtree_control"
	echo "$3 100000" >"$top/cpu.max"
	# shellcheck disable=SC2016 # each PE expands them
	SHMEM_INFO=1 succeeds oshrun -n 2 sh -ec \
		'mkdir $0/$$; echo $1 100000 >$0/$$/cpu.max; echo $$ >$0/$$/cgroup.procs; shift; exec "$@"' \
		"$top" "$2" "${CONTAINER[@]}" "$JOB" one-host
	eventually rmdir "$top"/*/ "$top"
	expect_equal "$(cat "$TMP/out" "$TMP/err" | grep -c outnumber)" "$1"
}

nothing_is_left() {
	eventually grep -qx 0 /sys/module/shmemdev/refcnt
	succeeds shmemtool --jobs
	expect_equal "$(<"$TMP/out")" 'No jobs.'
}

[[ ! -e $YAMA ]] || { scope=$(<$YAMA) && echo 2 >$YAMA; }
check "by a unique id: pointers, statics, collectives and locks" without_ucx by_id
check "a killed PE is named by the survivors" without_ucx death
check "a hang report names the PEs and their calls" without_ucx hang
check "a communicator, by the caller's allgather, names a dead member" quietly 3 failures death barrier
if [[ ${THOROUGH:-} ]]; then
	check "a member that never comes" without_ucx never_comes
	check "by a unique id whose maker has UCX" by_id
	check "under oshrun" by_oshrun
	check "under Hydra" by_hydra
	check "another user does not get in, even with the id" without_ucx another_user
	check "without inboxes, the error names the cause" without_inboxes
	check "communicators, by their own ids" quietly 3 life many id
	check "the others hear when the maker of an id gives up" quietly 3 failures maker-gives-up
	check "and when it has a child by a raw clone" quietly 3 failures maker-gives-up cloned
	check "statics name a lost inbox" without_ucx quota_ends 3 'PE . in .* PE 1 has no inbox'
	check "statics do not wait for room for ever" without_ucx quota_ends send 'PE 0'
	check "a hang report marks a foreign process id" without_ucx foreign_pid
	check "a breakpoint lists no foreign process id" without_ucx foreign_pids_held
	check "a container stays one host if a PE has no inbox" without_ucx mixed_container
	check "CPU quotas of containers add up" outnumber 0 100000 max
	check "CPU quotas add up before rounding" outnumber 1 50000 max
	check "CPU quotas count once if shared" outnumber 1 100000 100000
	check "all learn why one cannot start" quietly 3 failures one-cannot-start id
	check "a split makes communicators of their own" quietly 3 life split
	check "members allocate shared memory alone" members 3 life shared
fi
check "nothing is left in the module" nothing_is_left
[[ ! -e $YAMA ]] || echo "$scope" >$YAMA
finish
