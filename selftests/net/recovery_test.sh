#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Recovery across hosts, in fixed cases. recovery_full.sh has random ones.
# shellcheck source=selftests/net/cluster.sh disable=SC2317 # check calls the functions
. "$(dirname "$0")/cluster.sh"
# shellcheck source=selftests/net/recovery.sh
. "$HOSTS_FOLDER/recovery.sh"

halves() {
	by_id 'node2 node1 node1 node2' "$RECOVERY" job 2
	cut_links 1
	went_on job '0 3'
	expect_err 'PE 1 on node1 is left out of the job: it reaches . of . PEs, which is no majority; the first that it has lost is PE 0 on node2'
}

# on_one_host MODE: the dead do not count against the one that is left.
on_one_host() {
	by_id 'node1 node1 node1' "$RECOVERY" "$1" 2 kill 0 5000 kill 2 9000
	went_on "$1" 1
}

stopped_neighbour() {
	by_id 'node1 node1 node2' "$RECOVERY" job 1 stop 1 5000
	went_on job '0 2'
	expect_err 'PE 1 on node1 is left out of the job: it does not answer, so PE 0 kills it'
}

is_fenced() {
	by_id 'node1 node2 node3' "$RECOVERY" fence
	ended_with 0 0 1
	expect_err 'PE 2 on node3 is left out of the job'
}

locks_are_kept() {
	by_id 'node1 node2 node3 node3' "$RECOVERY" locks
	ended_with 137 0 0 137
}

reads_are_errors() {
	by_id 'node1 node2 node3' "$RECOVERY" reads
	ended_with 1 1 137
	expect_err 'PE 0: shmem_long_g: PE 2 has died, and this call cannot return an error'
}

teams_start_afresh() {
	by_id 'node1 node2 node3 node3' "$RECOVERY" rewinds
	ended_with 0 0 0 137
}

check "a job outlives PE 0 and the maker of its id" loses_pes job kill 0 kill 5
check "a communicator outlives the host of PE 0" loses_host comm kill 1
check "of two equal halves, only that with PE 0 goes on" halves
check "of two hosts that have lost each other, one goes on with the third" cuts_pair job 1 2
check "a job with no oshrun survives on one host" on_one_host job
check "a communicator shrinks on one host" on_one_host comm
check "a stopped PE is killed by its neighbour" stopped_neighbour
check "a PE that is left out can write no more" is_fenced
check "the locks of the dead are free, and those of the living stay held" locks_are_kept
check "a get from a lost host is an error, and a put is not" reads_are_errors
check "a team that was amid its first collective starts afresh" teams_start_afresh
finish
