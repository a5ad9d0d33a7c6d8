#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# An example that drives the device without the library, and one that uses it.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

raw_ring() {
	succeeds as-user alice "$BUILD/examples/raw_ring"
	expect_out '^copied 1048576 bytes, then set the flag$'
}

hello() {
	local jobs=/sys/class/misc/shmem0/statistics/jobs before
	before=$(<"$jobs")
	SHMEMDEV_BACKEND=device succeeds as-user alice oshrun -n 4 "$BUILD/examples/hello"
	expect_equal "$(<"$jobs")" $((before + 1))
}

check "a job of four PEs runs on the device" hello
check "raw_ring copies and signals" raw_ring
finish
