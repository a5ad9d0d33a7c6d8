#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Deadlines, recovery, checked mode and chaos on the memfd backend. RUNS sets how much chaos.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=selftests/lib/hang_cases.sh
. "$SRC/selftests/lib/hang_cases.sh"
# shellcheck source=selftests/lib/resilience_cases.sh
. "$SRC/selftests/lib/resilience_cases.sh"
# shellcheck source=selftests/lib/chaos_cases.sh
. "$SRC/selftests/lib/chaos_cases.sh"
export SHMEMDEV_BACKEND=memfd

long_computation() {
	SHMEMDEV_REPORT_AFTER=$PATIENCE job 3 hangs late slow
	expect_err 'PE 2 is running, and not waiting'
	expect_equal "$(grep -c 'the job goes on' "$TMP/err")" 1
}

crowd() {
	SHMEMDEV_TIMEOUT=30s succeeds oshrun -n 64 --cpu-list "$(two_cpus)" "$PROGRAMS/deadlines" any-way
	expect_equal "$(cat "$TMP/err")" ''
}

two_cpus() {
	oshrun -n 2 --report-bindings true 2>&1 | sed 's/.*CPU \([0-9]*\).*/\1/' | paste -sd,
}

resilience_cases
more_resilience_cases
check "a PE that computes for long is reported once, and the job succeeds" long_computation
check "64 PEs on 2 cores are not reported" crowd
check "chaos: no hang, the right PE named, nothing left" chaos "${RUNS:-30}"
finish
