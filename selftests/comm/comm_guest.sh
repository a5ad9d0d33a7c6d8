#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Communicators on /dev/shmem0.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/comm/cases.sh
. "$SRC/selftests/comm/cases.sh"
export SHMEMDEV_BACKEND=device

check "a split makes communicators of their own" quietly 3 life split
check "a team makes a space" members 3 life spaces
for how in death leaving; do
	check "$how fails a barrier, and ends nobody" quietly 3 failures "$how" barrier
done
finish
