#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Peers that leave, stop, stay away or were never members.
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
# shellcheck source=selftests/net/faults.sh
. "$HOSTS_FOLDER/faults.sh"

check_faults 2
check "a start under PMIx keeps the time limit" fence_has_a_limit
finish
