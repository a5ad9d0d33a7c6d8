#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shmemtool on the module: every option, as root and as users, and what each setting does.
# shellcheck source=selftests/shmemtool/cases.sh
. "$(dirname "$0")/cases.sh"
export SHMEMDEV_BACKEND=device
PROVIDER=$SRC/selftests/dma/provider.sh
CHANNELS=/sys/module/shmemdev_test_dma/parameters

# by USER COMMAND...
by() {
	local as=(setpriv --reuid "$1" --regid "$1" --init-groups)
	"${@:2}"
}

# The queries that need nothing but the module and the job of three
queries() {
	tool shmem0
	shows 'Jobs that you may see: 1' 'PEs in them: 3' 'Copied by DMA: 4.688 MiB'
	tool -i /dev/shmem0
	shows 'driver: shmemdev' 'max-dma-channels: 2' 'max-user-jobs: 1024'
	tool -S 0
	shows "dma_bytes: $BYTES" "descriptors: $PUTS"
	tool -g
	shows 'maximum: 16384' 'entries: 1024'
	tool -l
	shows 'dma: 2' 'chan0 +on '
	tool -k
	shows 'huge-pages: on'
	tool -w
	shows 'dma-timeout: 10 s' 'wait-timeout: off'
	tool -d
	shows "0 +0 +normal +1024 +$PUTS +$PUTS +$PUTS +0" 'PE 1 has waited .* PEs 0,2 have not'
	tool --topo
	shows ' 0 +LOC/d +SYS/d '
	tool --top count 1 interval 10ms
	shows 'shmem0 +0 B +0 B +0' 'shmem0:1 +alice +2 .*shmem_long_wait_until'
}

owners_views() {
	local option
	for option in shmem0 -i -S -g -l -k -w -d --jobs --topo; do
		json "$option"
	done
	json --top count 1 interval 10ms
	holds '.[0].nr_pes == 3 and .[1].driver == "shmemdev" and .[3].ring_entries == 1024' \
		".[2].statistics | .dma_bytes == $BYTES and .cpu_bytes == 0 and .jobs == 1" \
		'(.[4].channels | map(.node) == [0, 1]) and .[5].dma and .[6].join_timeout_ms == 60000' \
		".[7].jobs[0].rings | map(.completed) == [$PUTS, 0]" \
		'.[8].jobs | map(.job, .user, .backend) == ["shmem0:1", "alice", "device"]' \
		'.[8].jobs[0].pes[] | .fragmented_percent == 25 and .huge_percent == 100' \
		'.[8].jobs[0].pes[] | .pinned_percent == 100 and .heap_committed == 4194304' \
		'.[8].jobs[0].pes[2].waits[0].detail | test("0x")' \
		'.[8].jobs[0].pes[0].command == "\\x1b[2J\"\\\\x0a\\x9b\\xff%s"' \
		'.[9].jobs[0].pes[0].distances[0:2] == ["LOC", "SYS"]' \
		'.[10].pes | length == 3'
}

nothing_to_see() {
	tool --jobs
	shows '^No jobs'
	refuses 1 "no job '1'" -d job 1
}

no_addresses() {
	local view
	for view in --jobs -d '--json -d'; do
		# shellcheck disable=SC2086
		tool $view
		shows shmem_long_wait_until
		lacks '0x[0-9a-f]{4}'
		is_plain
	done
}

running_job() {
	ulimit -l 262144
	by alice start_job 3 "$HOSTILE" --bind-to core
	queries
	by alice owners_views
	by bob nothing_to_see
	no_addresses
	by bob background "$TMP/impostor" ready "$IMPOSTOR" claim 1
	tool --jobs job shmem0:1
	lacks '<b>'
	tool --jobs pid "$pid"
	shows '^Job memfd:[0-9]+ of bob' 'in \\x1b]0;"<b>'
	end_job
}

regions() {
	by alice background "$TMP/impostor" ready "$IMPOSTOR" exposed
	by alice tool --regions
	shows '^Job shmem0:[0-9]+ of alice' ' 1 +1 +3 KiB +write +0 B +off'
	json --regions pid "$pid"
	holds '.[0].jobs[0].regions | map(.rank, .length, .unmapped) == [1, 3072, false]'
	by bob tool --regions
	shows '^No jobs'
}

is_stopped() {
	tool --jobs pid "$pid"
	[[ $out =~ Job\ shmem0.*\ $pid\ +impostor\ +stopped ]]
}

# Only the module knows of this job, which has no job file.
stopped_member() {
	by alice background "$TMP/impostor" ready "$IMPOSTOR" lonely
	kill -STOP "$pid"
	eventually is_stopped
	kill -KILL "$pid"
}

refusals() {
	refuses 1 'shmem7: no such device' -S shmem7
	refuses 1 'power of two from 256' -G entries 300
	refuses 1 'fewer channels' -L dma 3
	by alice refuses 1 'needs root' -G entries 512
	by alice refuses 1 'needs root' -L dma 1
	by alice refuses 1 'needs root' -K dma off
	by alice refuses 1 'needs root' -W wait 1s
	as=(as-user nobody)
	refuses 1 'cannot open /dev/shmem0: Permission denied' -t
}

features_off() {
	tool -G shmem0 entries 256
	tool -K shmem0 dma off huge-pages=no PINNING 0
	SHMEM_INFO=1 SHMEMDEV_HEAP_NODE=0 start_job 2 '' --bind-to core
	shows ' 0 +([0-9]+) +subject .* 25% +0% +0% +100% '
	has "/proc/${BASH_REMATCH[1]}/smaps_rollup" 'ShmemPmdMapped: +0 kB'
	shows ' 1 +[0-9]+ +subject .* 25% +0% +0% +0% '
	has "$TMP/job" 'huge pages: not granted: they are off.*pinning: not granted: it is off'
	tool -d
	shows "normal +256 +$PUTS "
	tool -S
	shows "cpu_bytes: $BYTES" "dma_bytes: $BYTES" "descriptors: $((2 * PUTS))"
	end_job
	tool -t
	shows 'is PASS' 'pinning +SKIP' 'dma +SKIP'
	tool --doctor
	shows 'remedy: +sudo shmemtool -K shmem0 pinning on' 'shmem0 huge-pages on'
}

# The self-test runs on the node of the second channel, which it would prefer.
fewer_channels() {
	local before
	tool -K dma on huge on pin on
	tool -L dma 1
	before=$(<"$CHANNELS/submitted")
	as=(taskset -c 1)
	tool -t
	has "$CHANNELS/submitted" "^[0-9]+,${before#*,}\$"
	tool -L dma 2
	tool -t
	! has "$CHANNELS/submitted" "^[0-9]+,${before#*,}\$"
}

self_test() {
	by alice tool -t
	shows 'is PASS' 'pinning +PASS' 'dma +PASS'
	lacks SKIP
	echo fail >"$CHANNELS/mode"
	run shmemtool -t --json
	echo normal >"$CHANNELS/mode"
	expect_status 1
	has "$TMP/out" '"copy",[^}]*"FAIL",[^}]*Input/output error'
}

is_in_flight() {
	tool -d
	[[ $out =~ normal\ +256\ +[0-9]+\ +[0-9]+\ +0\ +[1-9] ]]
}

dma_timeout() {
	tool -W dma-timeout off
	echo hold >"$CHANNELS/mode"
	background "$TMP/job" '' oshrun -n 2 "$SUBJECT" /nothing
	eventually is_in_flight
	tool -W dma-timeout 1ms
	wait "$pid" && fail "the job succeeded"
	has "$TMP/job" 'the engine failed to copy'
	tool -S
	shows ' timeouts: [1-9]'
}

events() {
	local root alice
	echo normal >"$CHANNELS/mode"
	background "$TMP/root" multicast shmemtool --json --monitor count 4
	root=$pid
	by alice background "$TMP/alice" 'your jobs' shmemtool --monitor shmem0 count 4
	alice=$pid
	by bob background "$TMP/bob" 'your jobs' shmemtool --monitor
	tool -W join-timeout 0.02 wait-timeout '40 ms'
	by alice background "$TMP/impostor" ready "$IMPOSTOR" lonely
	eventually has "$TMP/alice" 'has waited'
	tool --jobs pid "$pid"
	shows "0 +$pid +impostor +running .* in raw_wait" ' 1 +- +- +absent'
	kill "$pid"
	eventually has "$TMP/alice" 'PE 0 died'
	eventually has "$TMP/root" pe_died
	wait "$root" "$alice"
	has "$TMP/alice" 'set join_timeout_ms 20 wait_timeout_ms 40.*PE 1 has not joined \(1 missing'
	out=$(<"$TMP/bob")
	shows 'set join_timeout_ms'
	lacks 'PE [0-9]'
	documents=$(<"$TMP/root")
	holds 'map(.event) == ["start", "settings", "join_timeout", "wait_timeout", "pe_died"]' \
		'.[3] | .call == "raw_wait" and .waited_ns >= 40000000 and .uid == 1001'
}

doctor() {
	local policy=/sys/kernel/mm/transparent_hugepage/shmem_enabled
	tool --doctor
	lacks remedy
	ulimit -l 8192
	echo deny >"$policy"
	run as-user nobody shmemtool --doctor
	echo never >"$policy"
	expect_status 1
	has "$TMP/out" 'permissions +problem.*usermod -aG shmem.*more than 8 MiB.*limits.conf.*denied'

	# Linux 6.11 added a policy for each size.
	policy=${policy%/*}/hugepages-2048kB/shmem_enabled
	[[ -e $policy ]] || return 0
	echo never >"$policy"
	run shmemtool --doctor
	echo inherit >"$policy"
	has "$TMP/out" "denied.*echo inherit . sudo tee $policy"
}

# shellcheck disable=SC2016
doctor_and_channels() {
	"$PROVIDER" load 1 dma_channels=0
	tool --doctor
	shows 'dma +warning .* one is idle' 'sudo shmemtool -L shmem0 dma 1'
	tool -L dma 1
	tool -l
	shows 'chan0 +on +0 +64 KiB +0 +0 +off'
	tool -W dma-timeout 1ms
	echo hold >"$CHANNELS/mode"
	run shmemtool -t
	eventually has_retired
	"$PROVIDER" unload
	run unshare --mount sh -c 'mount -t tmpfs none /sys/bus && mkdir -p "${0%/*}" &&
		echo disabled >"$0" && exec shmemtool --doctor' /sys/bus/dsa/devices/dsa0/state
	has "$TMP/out" 'dma +warning +this machine has DSA.*accel-config'
}

has_retired() {
	tool --doctor
	[[ $out == *'has been retired'* ]]
}

check "the test provider loads" "$PROVIDER" load 2 ordered=3
check "every view of a running job, for root, its owner and another user" running_job
check "--regions shows a PE's regions, and not to another user" regions
check "the module's refusals get one line" refusals
check "a job follows the ring's length, and features that are off" features_off
check "only the channels in use get work" fewer_channels
check "the self-test passes, and fails on a failing channel" self_test
check "the DMA timeout ends a held transfer" dma_timeout
check "--monitor shows the watchdog's limits passing, to those who may see" events
check "the doctor finds what is wrong" doctor
check "the doctor finds idle and retired channels, and DSA" doctor_and_channels
check "the test provider unloads" "$PROVIDER" unload
check "a stopped member of the device's job is shown as stopped" stopped_member
finish
