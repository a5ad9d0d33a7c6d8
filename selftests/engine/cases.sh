# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The library's use of the engine, on either backend.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
ENGINE=$BUILD/selftests/engine
BOTH_WAYS=$((8 << 20))
export SEED=${SEED:-$((RANDOM << 15 | RANDOM))}

# with VARIABLE=VALUE... COMMAND...
with() {
	while [[ $1 == *=* ]]; do
		export "SHMEMDEV_$1"
		shift
	done
	"$@"
}

transfers() {
	succeeds oshrun -n 2 "$ENGINE/transfers" "$@"
}

# engine_copies BYTES CASE...: by the library's own count
engine_copies() {
	SHMEM_INFO=1 transfers "${@:2}"
	expect_err "the engine has copied $1 bytes"
}

# ordering PES ROUNDS
ordering() {
	echo "SEED=$SEED"
	succeeds oshrun -n "$1" "$ENGINE/ordering" "$2"
}

threshold() {
	SHMEMDEV_OFFLOAD_SIZE=4M engine_copies $BOTH_WAYS put-and-get private
	SHMEMDEV_OFFLOAD_SIZE=4M engine_copies 0 put-and-get blocking
	SHMEMDEV_OFFLOAD_SIZE=4.1M engine_copies 0 put-and-get
}

private_buffers_stay_off() {
	export SHMEMDEV_OFFLOAD_SIZE=1M SHMEMDEV_P2P_DIRECT_DISABLE=1
	engine_copies 0 put-and-get private
	engine_copies $BOTH_WAYS put-and-get symmetric
	SHMEMDEV_P2P_DISABLE=1 engine_copies $BOTH_WAYS put-and-get private
}

fence_orders_stores() {
	local when
	for when in before after self; do
		SHMEMDEV_OFFLOAD_SIZE=1K transfers fence-and-store $when
	done
}

wild_request() {
	fails_with 'PE 0: shmemx_request_wait: the request at .* was never started' \
		oshrun -n 2 "$ENGINE/transfers" wild-request
}

engine_cases() {
	check "non-blocking transfers take the ring from the threshold up" threshold
	check "P2P_DISABLE sends blocking transfers through the engine" \
		with P2P_DISABLE=1 engine_copies $BOTH_WAYS put-and-get blocking
	check "P2P_DIRECT_DISABLE keeps private buffers off the ring" private_buffers_stay_off
	check "a put onto its own source is harmless" with OFFLOAD_SIZE=1K transfers onto-itself
	check "a fence orders the program's own stores after ring traffic" fence_orders_stores
	check "requests complete one by one" with OFFLOAD_SIZE=1K engine_copies $BOTH_WAYS requests
	check "a request that was never started is an error" wild_request
	check "each priority gets past the other's backlog" with OFFLOAD_SIZE=1K transfers priorities
	check "ending a context or the job completes its transfers" \
		with OFFLOAD_SIZE=1K engine_copies $((36 << 20)) unfinished
	check "a stream longer than the ring arrives whole" \
		with OFFLOAD_SIZE=1K engine_copies $((3000 * 4096)) stream 3000
	check "no flag overtakes its payload, on ring and direct routes" \
		with OFFLOAD_SIZE=16K ordering 2 $((1500 / SLOW))
	check "no flag overtakes its payload, on the ring alone" \
		with P2P_DISABLE=1 ordering 3 $((300 / SLOW))
}
