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
check "global_exit on 2+2" ends_the_job 2+2
finish
