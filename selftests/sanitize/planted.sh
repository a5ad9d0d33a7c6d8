#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# For sanitize.sh: a suite that runs faulty jobs and pays no heed to how they end.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

for fault in overflow leak misaligned race; do
	check "$fault" run oshrun -n 2 "$BUILD/selftests/sanitize/faults" "$fault"
done
finish
