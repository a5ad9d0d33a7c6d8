#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The conformance programs through the device at every job size, on each kernel.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

conforms_in_guest() {
	LIMIT=1200 succeeds env BUILD="$BUILD" ONLY=. "$SRC/selftests/vm/run.sh" --kernel "$1" \
		--timeout 1100 -- env PES="1 2 3 4 8" ${SEED:+"SEED=$SEED"} \
		selftests/run.sh selftests/conformance/conformance_guest.sh
	expect_out '^[1-9][0-9]* passed, 0 failed, 0 skipped'
}

kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
for kernel in $kernels; do
	check "1, 2, 3, 4 and 8 PEs through the device on Linux $kernel" conforms_in_guest "$kernel"
done
finish
