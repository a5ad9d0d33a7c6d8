#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Streams and events.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
STREAMS=$BUILD/selftests/accel/streams

# job PES CASE
job() {
	succeeds oshrun -n "$1" "$STREAMS" "$2"
}

on_the_ring() {
	export SHMEMDEV_OFFLOAD_SIZE=1
	job 2 order
	SHMEM_INFO=1 job 2 overlap
	expect_err 'the engine has copied [1-9]'
}

in_checked_mode() {
	export SHMEMDEV_CHECK=1
	job 2 order
	job 2 collectives
}

lost_pe() {
	run oshrun -n 2 --survive "$STREAMS" death
	expect_out told
}

# stalls PES HOW: the limit also covers the wait in shmem_init for the slowest PE to load.
stalls() {
	SHMEMDEV_TIMEOUT=$((($1 > 1 ? 1000 : 300) * SLOW))ms fails_with 'PE 0: shmemx_.*: timed out' \
		oshrun -n "$1" "$STREAMS" stall "$2"
	expect_err 'in shmemx_stream_synchronize for stream 2, which is in shmemx_stream_wait_event$'
}

stalled_on_signal() {
	stalls 1 signal
	expect_err 'in shmemx_stream_wait_event for stream 1, which is in shmemx_signal_wait_until_on'
	expect_err 'PE 0 has waited .* in shmemx_signal_wait_until_on_stream for 0x.* to be == 42$'
}

stalled_in_callback() {
	stalls 1 callback
	expect_err 'for stream 1, which is in shmemx_callback_on_stream$'
}

stalled_in_barrier() {
	stalls 2 barrier
	expect_err 'PE 0 has waited .* in shmemx_barrier_all_on_stream; PE 1 has not arrived'
}

# refuses WHAT PATTERN
refuses() {
	fails_with "^shmemdev: PE 0: shmemx_$2" "$STREAMS" misuse "$1"
}

misuse() {
	refuses pe 'long_p_on_stream: PE 5 is out of range'
	refuses address 'long_get_on_stream: .*0x.* not symmetric'
	refuses sig-op 'signal_op_on_stream: sig_op is 9'
	refuses cmp 'signal_wait_until_on_stream: 9 is not one of'
	refuses destroyed 'stream_test: stream 3 was destroyed'
	refuses event 'stream_wait_event: the event at 0x.* was never recorded'
	refuses callback 'callback_on_stream: the callback is NULL'
	refuses own 'stream_synchronize: a callback cannot wait for its own stream'
}

limit() {
	job 1 limit
	expect_err 'shmemx_stream_create: the options 0x4 are unknown'
	expect_err 'shmemx_stream_create: a PE can have 255 streams'
}

check "random work on a stream is done in order" job 3 order
check "a stream and its caller go on without each other" job 3 overlap
check "an event holds another stream back, up to its place only" job 1 events
check "a team's collectives keep their order across streams" job 3 collectives
check "and with its blocking and non-blocking ones" job 3 mixed
check "a stream tells of a collective that has lost a PE" lost_pe
check "a barrier on a stream waits for the others' streams" job 3 barrier
check "streams keep their order on the ring" on_the_ring
check "streams work in checked mode" in_checked_mode
check "shmem_finalize waits for streams, and ends them" job 2 finalize
check "a stream stalled on a signal is in the hang report" stalled_on_signal
check "a stream stalled in a callback is in the hang report" stalled_in_callback
check "a stream stalled in a barrier is in the hang report" stalled_in_barrier
check "an idle stream does not time out" succeeds env SHMEMDEV_TIMEOUT=200ms "$STREAMS" idle
check "misuse of a stream names the call and the value" misuse
check "a PE has 255 streams" limit
finish
