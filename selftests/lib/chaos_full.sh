#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The chaos test at length, on the host and through the device.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export BUILD

LIMIT=1800
check "500 runs on memfd" succeeds env ONLY=^chaos RUNS=500 "$SRC/selftests/lib/resilience_test.sh"
check "100 runs with SHMEMDEV_BATCH" succeeds env ONLY=^chaos RUNS=100 SHMEMDEV_BATCH=1 \
	"$SRC/selftests/lib/resilience_test.sh"
check "100 runs through the device, with a clean kernel log" succeeds env ONLY=^chaos \
	"$SRC/selftests/vm/run.sh" --timeout 1700 -- env RUNS=100 selftests/lib/resilience_guest.sh
finish
