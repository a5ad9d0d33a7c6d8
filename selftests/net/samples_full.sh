#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The commands of the README and the guide that need two hosts.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
# shellcheck source=selftests/tree/samples.sh
. "$SRC/selftests/tree/samples.sh"

on_two_hosts() {
	local before
	cd "$TMP"
	build_samples
	before=$(sent_by node2)
	follow hosts '^The total is 3600|the sum is 36$' 's/ a([:0-9]*),b/ node1\1,node2/'
	(($(sent_by node2) > before + 1000)) || fail "the second host took no part"
}

check "the commands with --host run on two hosts" on_two_hosts
finish
