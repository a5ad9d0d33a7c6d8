#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# In the arm64 guest: jobs that check their own data, which zynqmp_dma must have moved.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/engine/cases.sh
. "$(dirname "$0")/../../engine/cases.sh"
# shellcheck source=selftests/conformance/programs.sh
. "$SRC/selftests/conformance/programs.sh"
export SHMEMDEV_BACKEND=device
MIB=$((1 << 20))

dma_bytes() {
	cat /sys/class/misc/shmem0/statistics/dma_bytes
}

# One line for each channel
interrupts() {
	awk '$NF == "zynqmp-dma" { print $2 + $3 }' /proc/interrupts
}

# by_dma BYTES CHANNELS COMMAND...: at least so many bytes, on at least so many channels
by_dma() {
	local bytes channels
	bytes=$(dma_bytes)
	interrupts >"$TMP/interrupts"
	"${@:3}"
	bytes=$(($(dma_bytes) - bytes))
	channels=$(interrupts | paste "$TMP/interrupts" - | awk '$2 > $1 { n++ } END { print n + 0 }')
	echo "# $bytes bytes by DMA, with interrupts from $channels channels" >"$TMP/moved"
	((bytes >= $1 && channels >= $2)) || fail "expected $1 bytes and $2 channels"
}

# check_dma NAME BYTES CHANNELS COMMAND...
check_dma() {
	: >"$TMP/moved"
	check "$1" by_dma "${@:2}"
	cat "$TMP/moved"
}

# Short copies too. Those whose two ends lie differently in a cache line still go by CPU.
always_dma() {
	local parameter=/sys/module/shmemdev/parameters/dma_min_bytes
	# shellcheck disable=SC2064 # the value of now
	trap "echo $(<"$parameter") >$parameter" EXIT
	echo 1 >"$parameter"
	with P2P_DISABLE=1 "$@"
}

check_dma "by default, large non-blocking transfers go by DMA" $BOTH_WAYS 1 \
	transfers put-and-get symmetric
check_dma "P2P_DISABLE sends blocking transfers by DMA" $BOTH_WAYS 1 \
	with P2P_DISABLE=1 transfers put-and-get blocking
check "a buffer from malloc arrives whole" transfers put-and-get private
check_dma "requests complete one by one" $BOTH_WAYS 1 with OFFLOAD_SIZE=1K transfers requests
check_dma "a stream longer than the ring arrives whole" $((3000 * 4096)) 2 \
	always_dma transfers stream 3000
check_dma "no flag overtakes its payload" $MIB 2 with OFFLOAD_SIZE=16K ordering 2 100
# How much of these goes by DMA depends on the lengths and alignments that they draw.
SEED=1
check_dma "the conformance program rma passes" $MIB 2 always_dma conforms 2 rma
# Its copies block, so a second channel is used only if those of the two PEs happen to overlap.
check_dma "the conformance program collectives passes" $MIB 1 always_dma conforms 2 collectives
finish
