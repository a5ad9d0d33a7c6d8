#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A space in GPU memory, from the host.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/gpu/gpus.sh
. "$(dirname "$0")/gpus.sh"

# refuses WHAT PATTERN
refuses() {
	ends_with "$2" oshrun -n 2 "$SPACE" misuse "$1"
}

misuse() {
	refuses free 'shmemx_space_free: address 0x.* is not the start of an allocation'
	refuses unallocated "shmem_ctx_long_p: $NAME cannot reach address .*is it allocated"
	refuses overrun 'shmem_ctx_putmem: the [0-9]+ bytes at address 0x.* are not in the GPU space'
	refuses static 'shmem_ctx_long_p: the 8 bytes at address 0x.* are not in the GPU space'
	refuses aligned 'shmem_ctx_long_atomic_inc: .* is not aligned to 8 bytes'
	refuses send 'shmemx_send: the buffer at 0x.* is in a GPU space, and must be in host memory'
	refuses recv 'shmemx_recv: the buffer at 0x.* is in a GPU space'
	refuses indices 'shmemx_ctx_long_ixput: indices at 0x.* is in a GPU space'
	refuses other-team 'shmemx_space_wait_until: sig_addr at 0x.* is in a GPU space'
	fails_with 'shmemx_space_malloc: .*must make the same collective calls' \
		oshrun -n 2 "$SPACE" misuse mismatch
}

# collectives PES CASE...
collectives() {
	succeeds oshrun -n "$1" "$GPU/collectives" "${@:2}"
}

on_tree() {
	[[ ! ${REAL_GPU:-} ]] || skip "make check-gpu may have no hwloc"
	HWLOC_SYNTHETIC='package:2 numa:1 l3:1 core:2 pu:1' SHMEMDEV_BARRIER=tree \
		succeeds oshrun -n 4 --bind-to core --map-by core "$GPU/collectives" "$1"
}

collective_misuse() {
	local job=(oshrun -n 2 "$GPU/collectives" misuse)
	ends_with 'shmemx_allgathervmem: counts at 0x.* is in a GPU space' "${job[@]}" table
	ends_with 'shmem_broadcast64: an active set cannot use memory of a GPU' "${job[@]}" set
	ends_with 'shmem_fcollectmem: the [0-9]+ bytes at .* are not in the GPU space' "${job[@]}" overrun
	ends_with 'shmem_long_sum_reduce: the GPU cannot reach .* is it allocated' "${job[@]}" unallocated
	ends_with 'shmem_broadcastmem: root PE 2 is out of range' "${job[@]}" root
	fails_with 'shmem_long_sum_reduce: .*must make the same collective calls' "${job[@]}" mismatch
	SHMEMDEV_TIMEOUT=$SLOW fails_with 'PE 0 has waited .* in shmem_long_sum_reduce' "${job[@]}" alone
}

times_out() {
	SHMEMDEV_TIMEOUT=$((${SLOW:-1})) fails_with 'in shmemx_space_wait_until for the signal at .* GPU' \
		oshrun -n 2 "$SPACE" misuse wait
}

# is KIND PATTERN: what the space is, and what SHMEM_INFO says of it
is() {
	SHMEM_INFO=1 space 2 kind "$1"
	expect_err "^shmemdev: GPU space: $2"
}

full() {
	space 2 full
	expect_err "^shmemdev: PE 1: shmemx_space_malloc: cannot allocate .* on $NAME, which has .* free"
}

no_driver() {
	touch "$TMP/libcuda.so.1"
	LD_LIBRARY_PATH=$TMP ends_with 'nvshmem_init: no GPU: .*libcuda.so.1' \
		oshrun -n 3 "$GPU/plain"
}

no_plugin() {
	mkdir "$TMP/lib"
	cp "$BUILD/lib/libshmemdev.so.1" "$TMP/lib"
	cp "$SPACE" "$TMP/space"
	LD_LIBRARY_PATH=$TMP/lib:${LD_LIBRARY_PATH:-} ends_with \
		'shmemx_space_create_gpu: .*libshmemdev-cuda.so' "$TMP/space" create 0
}

for layout in 'one GPU:SEED' 'three GPUs:TEST_GPUS=3' 'host memory:SHMEMDEV_P2P_DISABLE=1'; do
	setting=${layout#*:}
	[[ $setting == *=* ]] || setting=SEED=$SEED
	for case in transfers signals tickets pointers allocation life; do
		check "$case, on ${layout%:*}" given "$setting" space 3 "$case"
	done
done
check "long transfers" space 2 long_transfers
for pes in 1 3; do
	check "every collective, in every form, on $pes PEs" collectives "$pes" every
done
check "every collective, checked and in host memory" \
	given SHMEMDEV_CHECK=1 SHMEMDEV_P2P_DISABLE=1 collectives 2 every
check "a collective on a stream reads its source when its turn comes" collectives 2 late_source
check "a sum of two 16-bit terms has the bits of one on the host" collectives 2 halves
for case in every halves; do
	check "$case, along a tree of caches" on_tree "$case"
done
check "a collective whose space is destroyed before its turn" ends_with \
	'shmemx_long_max_reduce_on_stream: the GPU space of the buffer at 0x.* was destroyed' \
	oshrun -n 1 "$GPU/collectives" destroyed
check "a forked child has no GPU space" collectives 1 in_child
check "a collective's misuse names the call and the value" collective_misuse
check "setting a signal needs no atomics" given TEST_GPUS=2 TEST_NO_PEER_ATOMICS=1 space 2 set_signal
check "signals in a job that batches" given SHMEMDEV_BATCH=1 space 2 signals
check "transfers, alone" space 1 transfers
check "transfers in checked mode, and profiled" \
	given SHMEMDEV_CHECK=1 SHMEMDEV_PROFILE=1 space 2 transfers
check "peers that map each other keep the space in GPU memory" is gpu "in the memory of $NAME"
check "peers that cannot, fall back" given TEST_GPUS=2 TEST_NO_PEERS=1 \
	is host "in registered host memory, as $NAME of PE 0 cannot map that of PE 1"
check "so does SHMEMDEV_P2P_DISABLE" given SHMEMDEV_P2P_DISABLE=1 \
	is host 'in registered host memory, as SHMEMDEV_P2P_'
check "and SHMEMDEV_P2P_LEVEL" given SHMEMDEV_P2P_LEVEL=LOC \
	is host 'in registered host memory, as SHMEMDEV_P2P_'
check "atomics are refused where they would not be atomic" given TEST_GPUS=2 TEST_NO_PEER_ATOMICS=1 \
	refuses atomic 'shmem_ctx_long_atomic_inc: .*cannot update the word at 0x.* atomically'
check "an allocation that one GPU cannot hold is NULL on all, and nothing is lost" \
	given TEST_GPUS=2 full
check "with no context, the first GPU is taken" space 2 create 0
check "a heap that does not fit names the GPU" \
	ends_with "shmemx_space_create_gpu: cannot allocate .* on $NAME" oshrun -n 3 "$SPACE" create 4000
check "a communicator's space returns that error" space 2 returns
check "no driver" no_driver
check "no GPU" given CUDA_VISIBLE_DEVICES= \
	ends_with 'nvshmem_init: no GPU: .*no CUDA-capable device' oshrun -n 3 "$GPU/plain"
check "an old driver" given TEST_DRIVER_VERSION=12020 \
	ends_with 'nvshmem_init: .*CUDA 12.2, and 12.4' "$GPU/plain"
check "no plug-in" no_plugin
check "a job that outlives its PEs is refused" \
	fails_with 'cannot outlive its PEs' oshrun -n 2 --survive "$SPACE" create 0
check "misuse names the call and the value" misuse
check "a wait on the space obeys the time limit" times_out
finish
