#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The PyTorch backend on test hosts.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/../net/cluster.sh"
# shellcheck source=selftests/torch/torch.sh
. "$SRC/selftests/torch/torch.sh"

# across HOSTS FILE [OPTION]...
across() {
	local before
	before=$(sent_by node1)
	HOSTS=$1 ROUNDS=3 pytests "${@:2}"
	(($(sent_by node1) > before)) || fail "nothing went over the network"
}

check "every call, on 2, 3 and 4 ranks dealt to two hosts" across node1,node2 test_calls.py -k 'not 1'
check "and on 2+1+1" across node1,node1,node2,node3 test_calls.py -k 4
check "deaths, delays and mismatches" across node1,node1,node2 test_failures.py -k 'not ctrl_c'
finish
