#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Communicators on test hosts.
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/../net/cluster.sh"
# shellcheck source=selftests/comm/cases.sh
. "$SRC/selftests/comm/cases.sh"

HOSTS=node1,node2 comm_cases
export HOSTS=node1,node2,node3
for how in death leaving; do
	check "$how of a whole host" quietly 3 failures "$how" barrier
done
check "leaving after a collective fails no other host" quietly 3 failures hasty
check "a death after a message fails nobody" quietly 3 failures death-after-message
HOSTS=node1,node1,node1,node2 check "all hear of a member that fails and exits" \
	quietly 4 failures fails-and-exits
check "a child of a member cannot use UCX, and is told so" quietly 2 life child-joins
finish
