#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A GPU space, and NVSHMEM programs, on test hosts.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/net/cluster.sh
. "$(dirname "$0")/../net/cluster.sh"
GPU=$BUILD/selftests/gpu
DRIVER=(env "LD_LIBRARY_PATH=$GPU/driver")
KERNELS=(TEST_LOADS=1 "$GPU/emulated/kernels")

# works LAYOUT [NAME=VALUE...] COMMAND...
works() {
	on "$1" "${DRIVER[@]}" "${@:2}"
	expect_status 0
}

# refuses LAYOUT PATTERN [NAME=VALUE...] COMMAND...
refuses() {
	on "$1" "${DRIVER[@]}" "${@:3}"
	((status != 0)) || fail "it was not refused"
	expect_err "^shmemdev: $2"
}

payload_crosses() {
	local before
	before=$(sent_by node1)
	works 1+1 "$GPU/space" long_transfers
	(($(sent_by node1) - before > 12000000)) || fail "the data did not take the network"
}

# with_mpi HOSTS
with_mpi() {
	command -v mpicxx >/dev/null || skip "there is no mpicxx"
	[[ -e $TMP/with_mpi ]] || succeeds mpicxx -std=gnu++17 -DOMPI_SKIP_MPICXX "-I$BUILD/include"{,/nvshmem} \
		"-I$SRC/selftests/gpu/emulation" -o "$TMP/with_mpi" "$SRC/selftests/gpu/with_mpi.cpp" \
		"-L$BUILD/lib" -lshmemdev "-Wl,-rpath,$BUILD/lib"
	succeeds mpirun --oversubscribe --mca btl self,tcp --host "$1" -n 4 "${DRIVER[@]}" "$TMP/with_mpi"
	expect_equal "$(grep -c passed "$TMP/out")" 4
}

far='PE 1 is on another host, which kernels and streams cannot reach'
for case in transfers signals tickets pointers allocation life; do
	check "$case on 2+1" works 2+1 "$GPU/space" "$case"
done
check "long transfers take the network" payload_crosses
check "transfers with two GPUs on each host" works 4dealt TEST_GPUS=4 "$GPU/space" transfers
check "signals in host memory" works 2+2 SHMEMDEV_P2P_DISABLE=1 "$GPU/space" signals
for layout in 2+1 1+1+1 4dealt; do
	check "every collective on $layout" works "$layout" "$GPU/collectives" every
done
check "a put to memory that is not allocated names its origin" refuses 1+1 \
	'PE 1: an operation from PE 0: .* cannot reach address .*is it allocated' "$GPU/space" misuse unallocated
check "NVSHMEM's teams, host calls and kernels" works 4dealt "${KERNELS[@]}" two_hosts
check "NVSHMEM's collectives from the host" works 1+1 "${KERNELS[@]}" host_collectives
check "a start from an MPI communicator on one host" with_mpi node1:4
check "a start from an MPI communicator on two" with_mpi node1:1,node2:3
check "a kernel's put is refused" refuses 1+1 "PE 0: nvshmem_uint64_p: $far" "${KERNELS[@]}" misuse far
check "a kernel's barrier is refused" \
	refuses 1+1 "PE 0: nvshmemx_barrier_all_block: $far" "${KERNELS[@]}" misuse barrier
check "a stream's put is refused" \
	refuses 1+1 "PE 0: nvshmemx_int_put_on_stream: $far" "${KERNELS[@]}" stream_misuse far
check "a stream's barrier is refused" \
	refuses 1+1 "PE 0: nvshmemx_barrier_all_on_stream: $far" "${KERNELS[@]}" stream_misuse barrier
finish
