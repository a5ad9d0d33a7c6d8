#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Runs the kselftests and most of */*_guest.sh on the newest kernel, and on the others the quick
# suites. guest_full.sh runs the rest.
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/suites.sh"

kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
for kernel in $kernels; do
	if [[ $kernel == "${kernels##*$'\n'}" ]]; then
		in_guest "$kernel" 1500 "${QUICK_SUITES[@]}" "${MIDDLE_SUITES[@]}"
	else
		in_guest "$kernel" 900 "${QUICK_SUITES[@]}"
	fi
done
finish
