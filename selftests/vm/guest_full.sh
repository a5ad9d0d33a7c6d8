#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The guest suites that guest_test.sh leaves out.
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/suites.sh"

kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
for kernel in $kernels; do
	if [[ $kernel == "${kernels##*$'\n'}" ]]; then
		in_guest "$kernel" 1500 "${LONGEST_SUITES[@]}"
	else
		in_guest "$kernel" 2400 "${LONG_SUITES[@]}"
	fi
done
finish
