#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The engine of the memfd backend, and the choice of routes.
# shellcheck source=selftests/engine/cases.sh
. "$(dirname "$0")/cases.sh"
# shellcheck source=selftests/conformance/programs.sh
. "$SRC/selftests/conformance/programs.sh"
export SHMEMDEV_BACKEND=memfd
FIRST_CPU=$(awk '/^Cpus_allowed_list/ { split($2, cpus, /[-,]/); print cpus[1] }' /proc/self/status)

# on_one_cpu BYTES ARGUMENT...: both PEs on one CPU, so the others are spare
on_one_cpu() {
	SHMEM_INFO=1 succeeds oshrun -n 2 --bind-to none taskset -c "$FIRST_CPU" \
		"$ENGINE/transfers" put-and-get "${@:2}"
	expect_err "the engine has copied $1 bytes"
}

offloads_to_a_spare_cpu() {
	(($(nproc) > 1)) || skip "this machine has one CPU"
	SHMEM_INFO=1 succeeds oshrun -n 2 --bind-to none "$ENGINE/transfers" put-and-get
	expect_err 'offload: off, with no DMA channel and too few spare CPUs'
	expect_err 'the engine has copied 0 bytes'
	on_one_cpu "$BOTH_WAYS"
	SHMEMDEV_OFFLOAD_SIZE=Off on_one_cpu 0
}

levels() {
	local level
	for level in LOC loc 0; do
		SHMEMDEV_P2P_LEVEL=$level on_one_cpu "$BOTH_WAYS" blocking
	done
	for level in CACHE ' Numa' sys NVL pix PXB PHB 1 2 3 4 5 99; do
		SHMEMDEV_P2P_LEVEL=$level on_one_cpu 0 blocking
	done
}

bad_values() {
	local setting
	for setting in P2P_LEVEL=near P2P_LEVEL=-1 P2P_DISABLE=maybe OFFLOAD_SIZE=big; do
		fails_with "SHMEMDEV_${setting%=*}=\"${setting#*=}\" is (not|neither) " \
			env "SHMEMDEV_$setting" oshrun -n 2 "$ENGINE/transfers" put-and-get
	done
}

engine_cases
check "by default only a spare CPU makes the library offload" offloads_to_a_spare_cpu
check "P2P_LEVEL takes our names and NCCL's" levels
check "bad values name their variables" bad_values
echo "# with SHMEMDEV_P2P_DISABLE=1:"
SHMEMDEV_P2P_DISABLE=1 check_programs 3
check "rma through the staging buffer" with P2P_DISABLE=1 P2P_DIRECT_DISABLE=1 conforms 2 rma
check "ordering with every non-blocking transfer on the ring" with OFFLOAD_SIZE=1 conforms 3 ordering
finish
