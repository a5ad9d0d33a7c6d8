#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A million operations of the stress test, on the newest stock kernel with slab poisoning.
# shellcheck source=selftests/vm/suites.sh
. "$(dirname "$0")/../vm/suites.sh"

kernel=$("$SRC/selftests/vm/kernel.sh" | tail -n 1) || exit 1
OPERATIONS=${OPERATIONS:-1000000} in_guest "$kernel" 3000 "$SRC/selftests/harden/stress_guest.sh"
finish
