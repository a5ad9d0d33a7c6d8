#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Verbs, by Soft-RoCE in a guest, on heaps from /dev/shmem0. Both ends use one dummy interface.
# shellcheck disable=SC2317 # check calls the functions
[[ ${MODULE:-} ]] || exec "$(dirname "$0")/modules.sh" guest "$(realpath "$0")"
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
PATH=$PATH:/usr/sbin:/sbin
# On the IPv4 address, which is entry 1, the ends of a connection do not find each other.
export UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1 UCX_IB_GID_INDEX=0
export SHMEMDEV_BACKEND=device SHMEMDEV_SHM_DISABLE=1

make_device() {
	ip link set lo up
	ip link add roce0 mtu 4200 type dummy
	ip address add 198.18.2.1/24 dev roce0
	ip link set roce0 up
	rdma link add rxe0 type rxe netdev roce0
	eventually grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
}

packets() {
	cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts
}

# over_verbs BYTES PROGRAM ARGUMENT...: the device must carry that much, in packets of up to 4 KiB.
over_verbs() {
	local before
	before=$(packets)
	succeeds oshrun -n 2 "$BUILD/selftests/$2" "${@:3}"
	expect_equal "$(grep -c '^PE . of 2 passed$' "$TMP/out")" 2
	! grep -q 'UCX  *\(WARN\|ERROR\)' "$TMP/out" "$TMP/err" || fail "UCX complained"
	(($(packets) - before > $1 / 4096)) || fail "only $(($(packets) - before)) packets"
}

# Keys are asked for only where transfers are one-sided, so a PE that has none has used messages.
registers_memory() {
	succeeds oshrun -n 2 env "LD_LIBRARY_PATH=$BUILD/lib" "$BUILD/selftests/net/inside" one-sided yes
}

on_the_device() {
	SHMEM_INFO=1 over_verbs 0 net/traffic layout ab
	expect_err 'backend: device \(/dev/shmem0\)'
}

check "Soft-RoCE has a device" make_device
check "a job's heaps come from /dev/shmem0" on_the_device
check "puts and gets, to the heap and to statics" over_verbs $((16 << 20)) net/traffic payload
check "large puts are one-sided" registers_memory
check "freed and regrown memory is registered anew" over_verbs $((8 << 20)) net/traffic regrow
check "a reduction" over_verbs $((8 << 20)) net/traffic collective reduce
check "a sleeping target is served" over_verbs $((4 << 20)) net/traffic sleeper
check "remote atomics agree with the CPU's" over_verbs 0 net/traffic mixed-atomics
check "fences order RDMA and messages" over_verbs $((32 << 20)) net/traffic fences
finish
