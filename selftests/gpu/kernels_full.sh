#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# NVSHMEM's routines in kernels, on streams and on the host.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/gpu/gpus.sh
. "$(dirname "$0")/gpus.sh"
# A time limit, in seconds, that outlasts a start
PATIENCE=$((2 * SLOW))
[[ ! ${REAL_GPU:-} ]] || PATIENCE=8
TWO=(oshrun -n 2 --bind-to none "${KERNELS[@]}")

# refuses WHAT PATTERN
refuses() {
	ends_with "$2" "${TWO[@]}" misuse "$1"
}

misuse() {
	refuses pe 'nvshmem_uint64_p: PE 2 is out of range \(the job has 2 PEs\)'
	refuses private 'nvshmemx_getmem_block: the 24 bytes at 0x.* are not in the symmetric heap'
	refuses overrun 'nvshmemx_putmem_warp: the 1125899906842624 bytes at 0x.* are not in'
	refuses overflow 'nvshmem_uint64_put: the length at address 0x.* overflows'
	refuses aligned 'nvshmem_int_atomic_inc: the word at 0x.*1 is not aligned to 4 bytes'
	refuses sig-op 'nvshmemx_signal_op: sig_op is 99'
	refuses cmp 'nvshmem_uint64_test: 99 is not one of the'
	refuses team 'nvshmemx_barrier_block: team 77 was destroyed, or never created'
	refuses root 'nvshmemx_broadcastmem_block: root PE 2 is out of range \(the team has 2 PEs\)'
	refuses overlap 'nvshmemx_uint64_sum_reduce_block: dest 0x.* and source 0x.* overlap'
	refuses mismatch 'nvshmemx_uint64_sum_reduce_block: PE [01] is in another collective'
	ends_with 'nvshmemx_int_put_on_stream: PE 2 is out of range' "${TWO[@]}" stream_misuse pe
	ends_with 'nvshmem_malloc: called before nvshmem_init' "${KERNELS[@]}" too_early host
}

too_early() {
	run "${KERNELS[@]}" too_early
	((status != 0))
	grep -q 'nvshmem_uint64_p: .*before the heap exists' "$TMP/out" "$TMP/err" || fail "no reason"
}

# times_out CALL SUBJECT CASE...: the limit outlasts the other PE's start.
times_out() {
	SHMEMDEV_TIMEOUT=$PATIENCE run "${TWO[@]}" "${@:3}"
	expect_status 1
	expect_err ': timed out \(SHMEMDEV_TIMEOUT='
	expect_err "^shmemdev:   PE 0 has waited .* in $1 on its GPU, for $2\$"
}

reported() {
	SHMEMDEV_REPORT_AFTER=$((PATIENCE * 250))ms SHMEMDEV_TIMEOUT=$PATIENCE \
		kernels 2 slow $((PATIENCE * 600))
	expect_err 'PE 0: nvshmemx_signal_wait_until_on_stream: has waited .* the job goes on'
}

not_symmetric() {
	kernels 1 range_not_symmetric
	expect_err 'PE 0: shmemx_cuda_register: cannot register the 8 bytes at 0x.* not symmetric'
}

exits() {
	run "${TWO[@]}" misuse exit
	expect_status 7
}

by_id() {
	local other
	RANK=1 NPES=2 timeout $((30 * SLOW)) "${KERNELS[@]}" by_id "$TMP/id" &
	other=$!
	RANK=0 NPES=2 succeeds "${KERNELS[@]}" by_id "$TMP/id"
	wait "$other"
}

only_on_gpu() {
	[[ ${REAL_GPU:-} ]] || skip "it needs a real GPU; see make check-gpu"
	"$@"
}

check "every put and get" kernels 3 transfers
check "long transfers, and every alignment" kernels 2 long_transfers
check "streams reach pageable memory" kernels 2 pageable
check "signals order a ring of puts" kernels 3 ring
check "every atomic" kernels 2 atomics
check "atomics of kernels and hosts exclude each other" kernels 3 tickets
check "every wait and test gives the model's answer" kernels 1 answers
check "every wait waits" kernels 2 late
check "every collective" kernels 3 collectives
check "each member may use another form" kernels 4 mixed_forms
check "a team of one" kernels 1 mixed_forms
check "barriers and small collectives, back to back" kernels 3 barriers
check "barriers on streams, from a file that nvcc does not compile" kernels 3 stream_barriers
for case in long_transfers ring tickets mixed_forms barriers growth; do
	check "$case, in host memory" given SHMEMDEV_P2P_DISABLE=1 kernels 2 "$case"
done
for case in chosen_later ring mixed_forms own_buffer; do
	check "$case, on three GPUs" given TEST_GPUS=3 kernels 3 "$case"
done
check "collectives need no atomics" given TEST_GPUS=2 TEST_NO_PEERS=1 kernels 2 barriers
check "atomics are refused where they would not be atomic" given TEST_GPUS=2 TEST_NO_PEERS=1 \
	refuses atomic 'nvshmem_uint64_atomic_add: .*cannot update the word at 0x.* atomically'
check "the GPU is chosen before the start" kernels 2 chosen_first
check "or after it" kernels 2 chosen_later
check "starts nest, repeat, and follow shmem_init" kernels 2 again
check "teams, in kernels and on the host" kernels 3 teams
check "the heap grows" kernels 2 growth
check "a buffer of the program's joins the heap" kernels 2 own_buffer
check "a registered buffer is a kernel's source" kernels 2 registered_source
check "a collective launch has all blocks resident" kernels 2 collective_launch
check "a grid too large for that names the GPU" \
	ends_with "nvshmemx_collective_launch: .*1048576 blocks.* $NAME" "${TWO[@]}" collective_launch large
check "a heap that does not fit names the GPU" given NVSHMEM_SYMMETRIC_SIZE=4000G \
	ends_with "shmemx_space_create_gpu: cannot allocate .* on $NAME" "${TWO[@]}" chosen_first
check "kernels start while another spins" kernels 2 preloaded
check "a library that is loaded later" kernels 2 loaded_late "$BUILT/greet.so"
check "a cubin" only_on_gpu kernels 2 cubin "$BUILT/greet.cubin"
check "a graph repeats a collective" only_on_gpu kernels 2 graph
check "misuse names the call and the value, once" misuse
check "a kernel that runs before there is a heap says so" too_early
check "a kernel's wait obeys the time limit" \
	times_out nvshmem_signal_wait_until '0x[0-9a-f]+ to be == 42' misuse wait
check "a kernel's barrier names who is missing" times_out nvshmemx_barrier_all_block 'PE 1' misuse barrier
check "so does a stream's wait" \
	times_out nvshmemx_int_wait_until_on_stream '0x[0-9a-f]+ to be < -5' stream_misuse wait
check "slow waits are reported, and each has its own limit" reported
check "a registered range, in kernels and on streams" kernels 3 range_exchange
check "its kernels start while another spins" kernels 1 range_preloaded
check "its waits obey the time limit" \
	times_out shmemx_cuda_signal_wait_until_block '0x[0-9a-f]+ to be >= 42' range_misuse wait
check "and so do those on streams" \
	times_out shmemx_cuda_signal_wait_until_on_stream '0x[0-9a-f]+ to be == 7' range_misuse stream
check "its local buffer is not elsewhere in the heap" ends_with \
	'shmemx_cuda_putmem: the 8 bytes at 0x.* are not in the registered range' "${TWO[@]}" range_misuse local
check "private memory cannot be registered" not_symmetric
check "its registration may outlive the job" kernels 2 range_outlives
check "the time limit is for each wait of a host's collective" \
	given SHMEMDEV_TIMEOUT=$PATIENCE succeeds oshrun -n 2 "$GPU/collectives" two_waits "$PATIENCE"
check "a kernel ends the job" exits
check "a start from a unique id" by_id
check "a program with no CUDA file" succeeds oshrun -n 3 "$GPU/plain"
finish
