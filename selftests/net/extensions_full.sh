#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The tests of the AI collectives, messages, streams, thread groups and sessions, across hosts.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"

# check_each PROGRAM 'ARGUMENT...'...
check_each() {
	local arguments words
	for arguments in "${@:2}"; do
		read -ra words <<<"$arguments"
		check "$1 $arguments on $layout" runs "$layout" "selftests/$1" "${words[@]}"
	done
}

example() {
	runs 2+2 "examples/$1"
	expect_out "^$1: .* match the serial result"
}

for layout in 2+1 1+2 2+2 5dealt; do
	check_each ai/numbers rma atomic-add 'accumulate 8'
	check_each ai/reductions standard 'floating 1'
	check_each ai/forms 'mixed 2' 'private 1'
	check_each ai/moves 'mixed 40' 'long-blocks 3'
	check_each ai/overlap 'chain 6' unattended crossed 'traffic 2' semaphores
	check_each ai/any_memory 'mixed 220'
	check_each ai/tags 'mixed 10'
	check_each ai/teams 'colors 10'
	check_each lib/indexed every-routine contended
	SHMEMDEV_BATCH=1 check "lib/batches storm on $layout" runs "$layout" selftests/lib/batches storm
	check_each accel/streams order overlap collectives mixed barrier finalize
	check_each accel/thread_groups transfers reductions
done
for name in moe attention embedding reshard workqueue; do
	check "example: $name on 2+2" example "$name"
done
finish
