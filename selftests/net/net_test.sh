#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# One job on several hosts: how it starts, what crosses the links, and how it fails.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
TRAFFIC=$BUILD/selftests/net/traffic
FAILURES=$BUILD/selftests/net/failures
PAYLOAD=$((4 << 20))

# between LEAST MOST VALUE
between() {
	(($1 <= $3 && $3 <= $2)) || fail "$3 is not between $1 and $2"
}

# moves LAYOUT SENT RECEIVED ARGUMENT...: node1 moves so many payloads, and under a tenth more.
moves() {
	local sent received
	sent=$(sent_by node1) received=$(received_by node1)
	passes "$1" "$TRAFFIC" "${@:4}"
	between $(($2 * PAYLOAD)) $(($2 * PAYLOAD + PAYLOAD / 10)) $(($(sent_by node1) - sent))
	between $(($3 * PAYLOAD)) $(($3 * PAYLOAD + PAYLOAD / 10)) \
		$(($(received_by node1) - received))
}

packets() {
	cat /sys/class/net/data1/statistics/rx_packets
}

session_shares_packets() {
	local before
	before=$(packets)
	passes 1+1 "$TRAFFIC" session
	between 1 1000 $(($(packets) - before))
}

dealt_round() {
	passes 5dealt "$TRAFFIC" layout ababa
	printf 'node%d slots=2\n' 1 2 3 >"$TMP/hostfile"
	run oshrun --hostfile "$TMP/hostfile" --map-by node -n 5 "$TRAFFIC" layout abcab
	all_passed
	printf 'node%d:2\r\n' 1 2 3 >"$TMP/hostfile"
	run oshrun -f "$TMP/hostfile" -n 5 "$TRAFFIC" layout aabbc
	all_passed
	run oshrun --host 'node1, node2' -n 5 "$TRAFFIC" layout aaabb
	all_passed
}

# lands_on 'HOST...' OPTION...: by the launcher's own count of ranks. WHERE is a program.
lands_on() {
	# shellcheck disable=SC2016 # for the PEs
	local where=(sh -c 'echo "$OMPI_COMM_WORLD_RANK $(hostname)${V:-}"') word words=()
	for word in "${@:2}"; do
		[[ $word == WHERE ]] && words+=("${where[@]}") || words+=("$word")
	done
	succeeds oshrun "${words[@]}"
	expect_equal "$(sort -n "$TMP/out" | cut -d' ' -f2 | sed s/node// | xargs)" "$1"
}

laid_out_as_meant() {
	printf 'node1 2\nnode2 : 1\nnode2:1 ifhn=x\nnode3 MAX_SLOTS=1\n' >"$TMP/hostfile"
	lands_on '1 1 2 2 3' --hostfile "$TMP/hostfile" WHERE
	lands_on '1 1 1 2' --host node1,node2 --map-by ppr:3:node -n 4 WHERE
	lands_on '2a 1b 1b 2g' -genv V g -x V=a -host node2 -n 1 WHERE : \
		-env V b -host node1 -n 2 WHERE : -host node2 -n 1 WHERE
}

# PEs that can run on one CPU only share all that it has.
near_under_mpirun() {
	local cpu
	cpu=$(awk '/^Cpus_allowed_list/ { split($2, first, /[-,]/); print first[1] }' /proc/self/status)
	[[ -d /sys/devices/system/cpu/cpu$cpu/cache/index3 ]] || skip "the kernel shows no third-level cache"
	on 2+2 taskset -c "$cpu" "$BUILD/selftests/ai/teams" levels 12222
	expect_status 0
}

loads_only_what_it_needs() {
	succeeds oshrun -n 2 "$TRAFFIC" plugins
	! grep -q '^/lib' "$TMP/out" || fail "one host has loaded a plug-in"
	succeeds "$OPENMPI/mpirun" -n 2 --oversubscribe "$TRAFFIC" plugins
	expect_out '^/libpmix'
	! grep -q '^/libucp' "$TMP/out" || fail "one host has loaded UCX"
}

without_plugins() {
	mkdir "$TMP/lib" "$TMP/selftests" "$TMP/selftests/net"
	cp "$BUILD/lib/libshmemdev.so.1" "$TMP/lib"
	cp "$TRAFFIC" "$TMP/selftests/net"
	succeeds oshrun -n 2 "$TMP/selftests/net/traffic" layout aa
	on 1+1 "$TMP/selftests/net/traffic" layout ab
	expect_err 'shmem_init: .*needs PMIx, .*libshmemdev-pmix.so.*install libpmix-dev'
	cp "$BUILD/lib/libshmemdev-pmix.so" "$TMP/lib"
	on 1+1 "$TMP/selftests/net/traffic" layout ab
	expect_status 1
	expect_err 'shmem_init: .*needs UCX .*libshmemdev-ucx.so.*install libucx-dev'
}

hands_over() {
	UCX_TLS=tcp SHMEMDEV_LAUNCHER=echo succeeds oshrun --host a,b -ppn 2 --mca x y -genv A 1 \
		--check --bind-to=none -n 3 one 'an argument' : -n 1 two
	expect_out '^-N 2 --mca x y --bind-to none --host a:2,b:2 -n 3 .*-x A=1 one an argument : -n 1 '
	expect_out '-x UCX_TLS=tcp .*: .*-x SHMEMDEV_CHECK=1 .*-x A=1 two$'
	SHMEMDEV_LAUNCHER=$TMP/none fails_with 'need a launcher.*install openmpi-bin' \
		oshrun --host a true
}

refusals() {
	fails_with '--survive works on one host only' oshrun --host a --survive true
	fails_with '--debug works on one host only' oshrun --debug 0 --host a true
	SHMEMDEV_SHM_DISABLE=1 fails_with 'PE .: shmem_init: --survive needs shared memory' \
		oshrun -n 2 --survive "$TRAFFIC" idle
	UCX_TLS=rc on 2apart "$TRAFFIC" idle
	expect_err 'PE .: shmem_init: UCX does not start: .*check UCX_TLS'
}

beside_mpi() {
	local flags order cpu
	read -ra flags < <(pkg-config --cflags --libs ompi-c) || skip "libopenmpi-dev is missing"
	succeeds oshcc "$SRC/selftests/net/with_mpi.c" -o "$TMP/with_mpi" "${flags[@]}"
	for order in mpi-first shmem-first by-id left-running; do
		passes 2+1 --mca pml ob1 --mca btl self,tcp "$TMP/with_mpi" "$order"
	done
	# On this host alone, oshrun is given no hint, nor leave to run as root.
	unset OMPI_ALLOW_RUN_AS_ROOT
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
	pes=3
	run oshrun -n 3 "$TMP/with_mpi" mpi-first
	all_passed
	run oshrun -n 1 env A=1 "$TMP/with_mpi" shmem-first : -n 2 "$TMP/with_mpi" shmem-first
	all_passed
	run oshrun -n 3 --bind-to core --map-by package "$TMP/with_mpi" mpi-first
	all_passed
	cpu=$(awk '/^Cpus_allowed_list/ { print all[split($2, all, /[-,]/)] }' /proc/self/status)
	succeeds taskset -c "$cpu" oshrun --mpi -n 2 grep Cpus_allowed_list /proc/self/status
	expect_equal "$(cut -f2 "$TMP/out" | xargs)" "$cpu $cpu"
}

mpi_left_running() {
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
	cd "$TMP"
	pkg-config --exists ompi-c || skip "libopenmpi-dev is missing"
	succeeds oshcc "$SRC/selftests/net/with_mpi.c" -o "$TMP/with_mpi"
	succeeds oshrun -n 2 "$TMP/with_mpi" left-running
	expect_equal "$(grep -c 'PE 0: exit: warning: .* without MPI_Finalize' "$TMP/err")" 1
	SHMEMDEV_CHECK=1 fails_with 'exit: the program ends without MPI_Finalize' \
		oshrun -n 2 "$TMP/with_mpi" left-running
	run oshrun -n 2 "$TMP/with_mpi" one-leaves 3
	expect_status 3
	SHMEMDEV_TIMEOUT=$((2 * SLOW)) fails_with 'PE 0: exit: MPI_Finalize has timed out' \
		oshrun -n 2 "$TMP/with_mpi" one-leaves 0
	expect_equal "$(cat "$TMP/left")" kept
}

starts_from_an_id() {
	by_id 'node1 node2 node1 node3' "$TRAFFIC" layout abac
	ended_with 0 0 0 0
	status=0
	all_passed
	ID_FILE=$TMP/id2 RANK=2 NPES=2 fails_with 'shmemx_init_attr: rank 2 of 2 is out of range' \
		"$TRAFFIC" idle
	ID_FILE=$TMP/id3 RANK=4096 NPES=4097 fails_with 'a unique id takes 4096 PEs at most, not 4097' \
		"$TRAFFIC" idle
	head -c 2048 /dev/zero >"$TMP/id"
	ID_FILE=$TMP/id RANK=0 NPES=2 fails_with 'not one from shmemx_get_uniqueid' "$TRAFFIC" idle
	SHMEMDEV_TIMEOUT=0.1 ID_FILE=$TMP/id RANK=1 NPES=2 \
		fails_with 'PE 1: shmemx_init_attr: timed out .*not all of 2 PEs' "$TRAFFIC" idle
}

all_are_ready() {
	[[ -e $TMP/out && $(grep -c 'is ready' "$TMP/out") == "$pes" ]]
}

process_of() {
	sed -n "s/^PE $1 is ready as process //p" "$TMP/out"
}

host_is_killed() {
	by_id 'node1 node1 node2 node2' "$FAILURES" reduce
	eventually all_are_ready
	kill -KILL "$(process_of 2)" "$(process_of 3)"
	ended_with 1 1 137 137
	expect_err 'PE [01]: the network: lost PE [23] on node2: '
}

neighbour_is_killed() {
	by_id 'node1 node1' "$FAILURES" wait
	eventually all_are_ready
	kill -KILL "$(process_of 1)"
	ended_with 1 137
	expect_err 'PE 0: the job: lost PE 1 on node1: it ended without shmem_finalize'
}

# interrupted LAYOUT CASE COMMAND...: runs COMMAND once the job is under way.
interrupted() {
	local job
	launch "$1"
	rm -f "$TMP/out"
	timeout -k 2 $((30 * SLOW)) "${launcher[@]}" "$FAILURES" "$2" >"$TMP/out" 2>"$TMP/err" &
	job=$!
	eventually all_are_ready
	"${@:3}"
	wait "$job" && status=0 || status=$?
	((status && status != 124 && status != 2)) || fail "the job ended with status $status"
}

kill_node2() {
	local members
	mapfile -t members < <(ip netns pids node2)
	kill -KILL "${members[@]}"
}

daemon_is_killed() {
	interrupted 2+2 reduce kill_node2
	expect_err 'on (node )?node2'
}

# The bridge drops its packets, and neither end is told.
link_is_cut() {
	trap 'ip link set data2 master data' EXIT
	SHMEMDEV_HOST_TIMEOUT=$SLOW interrupted "$1" "$2" ip link set data2 nomaster
	expect_err "the network: lost PE . on node.: it has not answered for .*SHMEMDEV_HOST_TIMEOUT"
	expect_err 'PE [01]: .* on node2: |PE 2: .* on node1: '
}

hang_report() {
	SHMEMDEV_TIMEOUT=$SLOW on 2+2 "$FAILURES" straggler
	expect_status 1
	expect_err 'PE [0-2]: shmem_barrier_all: timed out .*; PE 3 has not arrived'
	expect_err ' PE 3 is running, .*\[node2\]| PE 3 is asleep .*\[node2\]'
	expect_err ' PEs 0-2 have waited [0-9.]* m?s in shmem_barrier_all'
}

# reports LAYOUT CASE PATTERN
reports() {
	on "$1" "$FAILURES" "$2"
	expect_status 1
	expect_err "$3"
}

error_ends_all_hosts() {
	by_id 'node1 node2 node2' "$FAILURES" bad-address
	ended_with 1 1 1
	expect_err 'PE 0: shmem_long_p: address .* is not symmetric'
	expect_equal "$(wc -l <"$TMP/err")" 1
}

exits_with_zero() {
	on 2+1 "$FAILURES" global-exit 0
	expect_status 0
	expect_equal "$(grep -c 'was here' "$TMP/out")" 3
}

profiles() {
	on 2+1 --profile="$TMP/profile.html" "$TRAFFIC" payload
	all_passed
	expect_err 'shmem_long_put'
	grep -q shmem_long_get "$TMP/profile.html"
	expect_equal "$(find "$TMP" -name 'profile.html?*')" ""
}

shows_a_host() {
	local job
	launch 2+1
	rm -f "$TMP/out"
	timeout -k 2 $((30 * SLOW)) "${launcher[@]}" "$FAILURES" wait >"$TMP/out" &
	job=$!
	eventually all_are_ready
	shmemtool --json --jobs pid "$(process_of 2)" >"$TMP/json"
	kill "$job"
	wait "$job" || true
	expect_equal "$(grep -o '"rank": *[0-9]*' "$TMP/json" | tr -dc 0-9)" 2
}

check "PEs know their hosts" passes 2+2 "$TRAFFIC" layout aabb
check "PEs dealt round a hostfile know their hosts" dealt_round
check "hostfiles, ppr and each program's hosts give the layout that they say" laid_out_as_meant
check "SHMEMDEV_SHM_DISABLE parts the PEs of one host" passes 3apart "$TRAFFIC" layout abc
check "PEs find their caches and nodes under mpirun" near_under_mpirun
check "mpirun starts a job on one host" passes 3 "$TRAFFIC" layout aaa
check "a job starts from a unique id" starts_from_an_id
check "MPI and SHMEM share a program" beside_mpi
check "a program that leaves MPI_Finalize to shmem_finalize gets a warning, and never hangs" mpi_left_running
check "oshrun hands its options over" hands_over
check "one host loads only what it needs" loads_only_what_it_needs
check "a missing plug-in is named" without_plugins
check "what cannot span hosts is refused" refusals
check "the program keeps its signals, and its children stay out" \
	passes 1+1 "$TRAFFIC" manners "$TRAFFIC"

check "puts and gets cross the link" moves 2+2 2 2 payload
check "a broadcast leaves its host once" moves 2+1+2 1 0 collective broadcast
check "a reduction leaves each host once" moves 2+2 1 1 collective reduce
check "a collect brings each share once" moves 2+2 2 2 collective fcollect
check "a short reduction climbs two levels" passes 11apart "$TRAFFIC" short-sums
check "a session's puts share packets" session_shares_packets
check "remote atomics agree with the CPU's" passes 2+1 "$TRAFFIC" mixed-atomics
check "a sleeping target is served" passes 1+1 "$TRAFFIC" sleeper
check "an idle job uses no CPU" passes 1+1 "$TRAFFIC" idle
for name in fences quiet regrow requests deadlines; do
	check "$name through the network" passes 3apart "$TRAFFIC" "$name"
done

check "a host is killed in mid-collective" host_is_killed
check "a host is killed with its launcher's daemon" daemon_is_killed
check "a neighbour is killed, with no launcher" neighbour_is_killed
check "a link is cut in mid-collective" link_is_cut 2+1 reduce
check "a link is cut while all wait" link_is_cut 2+1 wait
check "the hang report covers other hosts" hang_report
check "a cycle of locks is found across hosts" with "TIMEOUT=$SLOW" \
	reports 1+1 lock-cycle 'deadlock on locks: PE 0 waits for PE 1, which waits for PE 0'
check "different collectives are found across hosts" reports 2+1 mismatch \
	'PE 2 is in shmem_malloc of 64 bytes'
check "PEs settle allocations and frees that differ across hosts" \
	runs 3+1+2 selftests/compat/lapses churn
check "oshrun --profile covers other hosts" profiles
check "shmemtool shows the PEs of one host by their numbers" shows_a_host
check "an error ends all hosts with one line" error_ends_all_hosts
check "shmem_global_exit(0) is a success" exits_with_zero
finish
