#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The conformance programs through the network. conformance_full.sh has the long ones everywhere.
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"

check_conformance 2apart legacy profiling memory teams contexts rma 'atomics every_routine' ordering \
	waits locks barriers collectives active_sets threads
check_conformance 2+2 setup memory teams contexts rma 'atomics every_routine' ordering waits locks \
	barriers collectives active_sets
check_conformance 2+1+2 teams active_sets
for layout in 1+2 5dealt; do
	check_conformance "$layout" teams collectives
done
for layout in 1+2 2+2 5dealt; do
	check "all forms of a collective give the same bits on $layout" runs "$layout" selftests/ai/forms mixed 1
	check "collectives take any memory on $layout" runs "$layout" selftests/ai/any_memory mixed 44
	check "and so do messages with tags on $layout" runs "$layout" selftests/ai/tags mixed 3
done
check "global_exit on 2+2" ends_the_job 2+2
finish
