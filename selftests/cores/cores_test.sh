#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Collectives on many cores: counts on simulated machines, and real jobs on synthetic ones.
# shellcheck source=selftests/cores/cases.sh
. "$(dirname "$0")/cases.sh"

check "the critical path of a small collective grows as log N" "$PROGRAMS/counts" small 256
check "a large one crosses each boundary once" "$PROGRAMS/counts" large 32
check "the tuning says from which sizes they follow the tree" "$PROGRAMS/counts" thresholds
check "a member's threads share a long reduction" "$PROGRAMS/counts" crews
check "results are right on random machines, with PEs that stall" "$PROGRAMS/counts" random-machines 3
check "a real job with uneven caches agrees with a serial model" results 17 core mixed 6
check "and so does one under random tunings" retuned 10 core mixed 6
check "an active set's broadcast leaves the root's dest alone" results 10 core active-set
check "calls that differ are caught" stopped 'PE 8 is in' type long-type root
check "a collective goes on after a deadline" results 10 core deadlines
finish
