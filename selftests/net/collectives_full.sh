#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The collectives against a serial model: on more layouts, in many pieces, and under a ulimit.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/cluster.sh"
PROGRAM=selftests/net/collectives
export SHMEMDEV_POPULATE=0

# cramped LAYOUT ARGUMENT...: slots are then short, and symmetric buffers go straight to their places.
cramped() {
	ulimit -f $((64 << 20))
	SHMEM_SYMMETRIC_SIZE=128M runs "$1" "$PROGRAM" "${@:2}"
}

for layout in 1+1 1+1+1 4apart; do
	check "messages, bytes and trips on $layout" runs "$layout" "$PROGRAM" counts
done
for layout in 1+1 1+2 2+2 5dealt 1+3+2 6apart 11apart; do
	check "results on $layout" runs "$layout" "$PROGRAM" model 100
done
for layout in 1+1 2+2 2+1+2; do
	check "long blocks on $layout" runs "$layout" "$PROGRAM" long-blocks 400000
done
for layout in 2+2 5dealt 2+1+2 6apart; do
	check "results on $layout under ulimit -f" cramped "$layout" model 100
done
check "long blocks on 3+1+2 under ulimit -f" cramped 3+1+2 long-blocks 100000
check "results with the ring on 2+2" with P2P_LEVEL=LOC runs 2+2 "$PROGRAM" model 60
finish
