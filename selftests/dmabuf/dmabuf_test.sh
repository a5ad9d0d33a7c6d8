#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What shmemx_dmabuf_export() refuses by itself.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_BACKEND=memfd
JOB=$BUILD/selftests/dmabuf/job

needs_the_device() {
	succeeds "$JOB" refused 4096
	expect_out 'No such device'
	expect_err 'PE 0: shmemx_dmabuf_export: cannot export the 4096 bytes .*load the module'
}

bad_ranges() {
	local error='PE 0: shmemx_dmabuf_export: the'
	fails_with "$error 4096 bytes at 0x.* are not allocated" "$JOB" bad-range static
	fails_with "$error 4194304 bytes at 0x.* are not allocated" "$JOB" bad-range unallocated
	fails_with "$error 4096 bytes at 0x.*40 are not whole pages" "$JOB" bad-range unaligned
	fails_with "$error 0 bytes at 0x.* are not whole pages" "$JOB" bad-range empty
}

check "an export on memfd returns an error and names the remedy" needs_the_device
check "a bad range to export ends the job" bad_ranges
finish
