#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Every way in which a job ends, and 1,000 jobs in a row, through the device in a guest.
if [[ $(uname -m) != x86_64 ]]; then
	printf 'ok 1 jobs end through the device # SKIP the guest needs an x86-64 host\n1..1\n'
	exit
fi
exec "$(dirname "$0")/../vm/run.sh" --timeout 3600 -- \
	env SHMEMDEV_BACKEND=device selftests/tools/ending_test.sh
