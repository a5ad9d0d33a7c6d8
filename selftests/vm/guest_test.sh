#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Boots each kernel once and runs in it the kselftests and every */*_guest.sh.
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/suites.sh"

kernels=$("$SRC/selftests/vm/kernel.sh") || exit 1
for kernel in $kernels; do
	in_guest "$kernel" 600 "${GUEST_SUITES[@]}"
done
finish
