#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The whole conformance suite with every remote payload on the engine, on both backends.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export SHMEMDEV_P2P_DISABLE=1 BUILD

on_memfd() {
	LIMIT=1200 succeeds env ONLY=. SHMEMDEV_BACKEND=memfd "$SRC/selftests/run.sh" \
		"$SRC/selftests/conformance/conformance_test.sh"
}

on_device() {
	# shellcheck disable=SC2016
	LIMIT=1500 succeeds env ONLY=. "$SRC/selftests/vm/run.sh" --timeout 1400 -- \
		env SHMEMDEV_P2P_DISABLE=1 PES='2 3' sh -c \
		'selftests/run.sh selftests/conformance/conformance_guest.sh &&
		echo "copied $(cat /sys/class/misc/shmem0/statistics/cpu_bytes)"'
	expect_out '^copied [0-9]{8}'
}

check "conformance with SHMEMDEV_P2P_DISABLE=1 on memfd" on_memfd
check "conformance with SHMEMDEV_P2P_DISABLE=1 on the device, whose counter rises" on_device
finish
