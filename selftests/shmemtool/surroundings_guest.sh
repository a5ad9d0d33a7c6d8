#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shmemtool among PID namespaces, two devices, traffic, and a module that goes.
# shellcheck source=selftests/shmemtool/cases.sh
. "$(dirname "$0")/cases.sh"
PROVIDER=$SRC/selftests/dma/provider.sh

is_at_rest() {
	tool --jobs
	[[ $out == *shmem_barrier_all* ]]
}

in_a_pid_namespace() {
	export SHMEMDEV_BACKEND=$1
	: >"$TMP/stay"
	background "$TMP/job" ready unshare --pid --kill-child --mount-proc \
		oshrun -n 2 "$SUBJECT" "$TMP/stay"
	launcher=$pid
	eventually is_at_rest
	json -d
	holds "[.[0].jobs[].pes[].pid] | sort == [$(pgrep -d, -x subject)]" \
		'.[0].jobs[0] | .report[0] | test("\\(process ([0-9]{2,})\\)")'
	end_job
}

others_memfd_job() {
	export SHMEMDEV_BACKEND=memfd
	as=(as-user alice)
	start_job 3
	shows 'Job memfd:[0-9]+ of alice' '0x[0-9a-f]{4}'
	as=(as-user bob)
	tool --jobs
	shows '^No jobs'
	as=()
	tool -d
	shows 'of alice' shmem_long_wait_until
	lacks 0x
	end_job
}

librarys_wait() {
	tool -W wait-timeout 100ms
	background "$TMP/monitor" watching shmemtool --monitor
	start_job 2
	eventually has "$TMP/monitor" 'PE 1 has waited .* in shmem_barrier_all'
	end_job
}

two_devices() {
	"$PROVIDER" unload devices=2
	start_job 2 '' --device shmem1
	tool -K shmem1 pinning off
	json --jobs shmem0
	json --jobs shmem1
	json -k shmem0
	json -k shmem1
	json --top shmem1 count 1 interval 1ms
	holds '.[0].jobs == [] and .[1].jobs[0].job == "shmem1:1"' '.[2].pinning and (.[3].pinning | not)' \
		'.[4].devices | map(.device) == ["shmem1"]'
	end_job
}

top_sees_traffic() {
	background "$TMP/top" '"devices"' shmemtool --json --top shmem0 interval 200ms
	succeeds oshrun -n 2 "$SUBJECT" /nothing
	sleep 1
	kill "$pid"
	documents=$(<"$TMP/top")
	holds "map(.devices[0].cpu_bytes_per_s * .interval_ns / 1e9) | add - $BYTES | fabs < 100"
}

# shellcheck disable=SC2016
module_goes() {
	background "$TMP/monitor" watching shmemtool --monitor
	busybox rmmod shmemdev
	wait "$pid" && fail "the monitor succeeded"
	has "$TMP/monitor" 'shmemtool: the shmemdev module has been unloaded'
	run unshare --mount sh -c 'mount -t tmpfs none /sys/firmware && mkdir -p "${0%/*}" &&
		printf "\6\0\0\0\1" >"$0" && exec shmemtool --doctor' \
		/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
	has "$TMP/out" 'secure-boot +warning.*mokutil --import'
}

for backend in device memfd; do
	check "process ids are the reader's, on $backend" in_a_pid_namespace $backend
done
check "a memfd job shows to its owner, and without addresses to root" others_memfd_job
check "the device's wait limit times a job's barrier" librarys_wait
check "devices have their own jobs and settings" two_devices
check "the rates of --top add up to the traffic" top_sees_traffic
check "--monitor ends with the module, and the doctor then minds Secure Boot" module_goes
check "the module loads again" "$PROVIDER" unload
finish
