#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Where two features meet.
# shellcheck source=selftests/lib/cases.sh
. "$(dirname "$0")/cases.sh"

# under OPTION PES CASE
under() {
	succeeds oshrun -n "$2" "$1" "$PROGRAMS/together" "$3"
}

check "a lock that is allocated after PE 0's death is free" under --survive 3 new-lock-without-pe-0
check "a given-up ticket goes when its lock is freed" job 2 together stale-ticket free
check "and at shmem_finalize" job 2 together stale-ticket finalize
check "a shrink does not break what all have already done" under --survive 5 shrink-after-others
check "a shrink fails a stream's collective behind a request" under --survive 2 shrink-with-stream
check "no message is copied after a shrink" under --survive 2 shrink-during-message
check "a private source waits for earlier collectives" job 2 together private-source-in-turn
check "shmem_finalize waits for callbacks that queue more" job 1 together finalize-with-callbacks
check "any wait or poll sends the thread's batch" job 2 together session-and-waits
check "the profile counts a non-blocking collective once" under --profile=/dev/null 2 counted-once
finish
