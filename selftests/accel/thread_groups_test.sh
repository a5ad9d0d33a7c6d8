#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Operations that a group of threads shares.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
PROGRAM=$BUILD/selftests/accel/thread_groups

on_the_ring() {
	export SHMEMDEV_P2P_DISABLE=1
	succeeds oshrun -n 2 "$PROGRAM" transfers
	succeeds oshrun -n 2 "$PROGRAM" reductions
}

# refuses WHAT PATTERN
refuses() {
	fails_with "^shmemdev: PE 0: shmemx_$2" "$PROGRAM" misuse "$1"
}

misuse() {
	refuses empty 'thread_group_create: nthreads is 0'
	refuses rank 'thread_group_sync: rank 2 is out of range \(the group has 2 threads\)'
	refuses twice 'thread_group_sync: two threads of the group give rank 0'
	refuses range 'putmem_by_group: .*1073741824'
	refuses arguments 'putmem_by_group: thread 1 .* with other arguments than thread 0'
	refuses call 'getmem_by_group: thread 1 .* has called shmemx_thread_group_sync instead'
}

missing_thread() {
	SHMEMDEV_TIMEOUT=300ms refuses absent 'getmem_by_group: timed out'
	expect_err 'in shmemx_getmem_by_group for thread 1 of a group of 2$'
}

check "threads share puts, signals and gets of any length and alignment" \
	succeeds oshrun -n 3 "$PROGRAM" transfers
check "a shared reduction equals the plain one, in place too" \
	succeeds oshrun -n 3 "$PROGRAM" reductions
check "both work on the ring" on_the_ring
check "misuse of a thread group names the call and the value" misuse
check "the hang report names a missing thread" missing_thread
finish
