#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The same on /dev/shmem0, and what the library tells the module's watchdog.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=selftests/lib/hang_cases.sh
. "$SRC/selftests/lib/hang_cases.sh"
# shellcheck source=selftests/lib/resilience_cases.sh
. "$SRC/selftests/lib/resilience_cases.sh"
# shellcheck source=selftests/lib/chaos_cases.sh
. "$SRC/selftests/lib/chaos_cases.sh"
export SHMEMDEV_BACKEND=device

counter() {
	cat "/sys/class/misc/shmem0/statistics/$1"
}

counter_is() {
	(($(counter "$1") == $2))
}

# rises COUNTER BY COMMAND...
rises() {
	local before
	before=$(counter "$1")
	"${@:3}"
	eventually counter_is "$1" $((before + $2))
}

timeout_is_logged() {
	rises wait_timeouts 1 times_out 'timed out' 1 on-flag
	dmesg | grep -q 'PE 0 has waited [0-9]* ms in shmem_long_wait_until'
}

resilience_cases
check "the module counts a killed PE, and not those that follow it" rises deaths 1 \
	fails_with 'PE 1 was killed' oshrun -n 4 "$PROGRAMS/survivors" plain-wait 1
check "shmem_global_exit is no death" rises deaths 0 job 3 process global-exit "$TMP/file"
check "the module logs a wait that times out" timeout_is_logged
check "chaos: no hang, the right PE named, nothing left" chaos "${RUNS:-4}"
finish
