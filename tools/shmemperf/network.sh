#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the figures of network.c for shmemdev beside Open MPI's, on the same UCX. The two hosts
# are network namespaces, with a CPU each and TCP between them.
# Usage: network.sh BUILD-FOLDER [START-OF-A-FIGURE'S-NAME]...
#
#   BENCH_RUNS      rounds to take the median of (default: 5)
#   BENCH_LAYOUTS   some of "1+1 2+2 1ms": the PEs of each host, or 1+1 with a delay each way
#   BENCH_OPENMPI   the folder of Open MPI's oshcc and mpirun (default: /usr/bin)
set -euo pipefail
export SHMEMDEV_TUNING=${BENCH_TUNING:-off}
export LC_ALL=C

here=$(dirname "${BASH_SOURCE[0]}")
build=$(realpath "${1:?Usage: network.sh BUILD-FOLDER [FIGURE]...}")
filters=("${@:2}")
runs=${BENCH_RUNS:-5}
OPENMPI=${BENCH_OPENMPI:-/usr/bin}
# shellcheck source=selftests/net/hosts.sh
. "$here/../../selftests/net/hosts.sh"

leave_out() {
	echo "The figures across hosts are left out: $*"
	exit 0
}

# sample CONTENDER OPTION...: with $each PEs on a host
sample() {
	timeout --foreground -k 5 60 "$OPENMPI/mpirun" --host "node1:$each,node2:$each" \
		-n $((2 * each)) -x UCX_TLS -x UCX_NET_DEVICES \
		"${@:2}" "$work/$1" "${filters[@]}" </dev/null |
		sed "s/^/$1 /" >>"$work/samples"
}

# Our own failure is an error; the peer's only costs its column. These settings keep it from
# crashing at exit, and from spinning on a CPU that it shares.
sample_openmpi() {
	sample openmpi --mca memory ^patcher --mca pml ob1 --mca btl self,tcp \
		--mca mpi_yield_when_idle "$shares_cpus" && return
	left_out='it failed'
	sed -i '/^openmpi /d' "$work/samples"
}

# Leads node2's data link through delay.c.
delay_link() {
	local tap
	for tap in near far; do
		ip tuntap add "$tap" mode tap || return
		ip link set "$tap" txqueuelen 10000 up
	done
	ip link add beyond type bridge
	ip link set beyond up
	ip link set near master data
	ip link set far master beyond
	ip link set data2 master beyond
	"${CC:-cc}" -O2 -D_GNU_SOURCE -o "$work/delay" "$here/delay.c" || exit
	"$work/delay" near far 1000 &
}

undelay_link() {
	local link
	kill "$!"
	ip link set data2 master data
	for link in beyond near far; do
		ip link delete "$link"
	done
}

# compare TITLE
compare() {
	local run left_out=''
	: >"$work/samples"
	for ((run = 1; run <= runs; run++)); do
		echo "bench: round $run of $runs across hosts, $layout" >&2
		sample shmemdev
		[[ $left_out ]] || sample_openmpi
	done
	echo
	echo "Two network namespaces on CPUs $HOST_CPUS, $1, UCX $(pkg-config --modversion ucx)" \
		"over TCP; medians of $runs interleaved runs"
	echo
	awk -f "$here/table.awk" "$work/samples"
	[[ ! $left_out ]] || echo "Open MPI is left out: $left_out"
}

[[ $runs =~ ^[1-9][0-9]*$ ]] || { echo "bench: BENCH_RUNS: '$runs' is not positive" >&2 && exit 1; }
[[ -e $build/lib/libshmemdev-ucx.so && -e $build/lib/libshmemdev-pmix.so ]] ||
	leave_out "the plug-ins are not built (install libucx-dev and libpmix-dev)"
[[ $("$OPENMPI/oshcc" --showme:version 2>&1) == *'Open SHMEM'* ]] ||
	leave_out "$OPENMPI/oshcc is not Open MPI's (install openmpi-bin, libopenmpi-dev)"
can_isolate || leave_out "this user cannot make network namespaces"
isolate "$0" "$@"
make_hosts 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

HOST_CPUS=$("$build/bin/oshrun" -n 2 --report-bindings true 2>&1 |
	sed 's/.*CPU \([0-9]*\).*/\1/' | paste -sd ' ')
export HOST_CPUS
# In a session of its own, a daemon would escape the priority that this script was given.
export OMPI_MCA_orte_leave_session_attached=1
"$build/bin/oshcc" -O2 -DWITH_SHMEMX -o "$work/shmemdev" "$here/network.c"
"$OPENMPI/oshcc" -O2 -o "$work/openmpi" "$here/network.c"
for layout in ${BENCH_LAYOUTS:-1+1 2+2 1ms}; do
	each=1 shares_cpus=0
	case $layout in
	1+1)
		UCX_TLS=tcp,self compare "a PE on each"
		;;
	2+2)
		each=2 shares_cpus=1
		# Of UCX's shared memory, only this kind stays within a test host.
		UCX_TLS=tcp,self,sysv compare "two PEs on each"
		;;
	1ms)
		# The delay is made by a process, which needs the CPUs too.
		shares_cpus=1
		if delay_link; then
			UCX_TLS=tcp,self compare "1 ms apart"
			undelay_link
		else
			echo "The figures with a delay are left out: they need /dev/net/tun"
		fi
		;;
	*)
		echo "bench: BENCH_LAYOUTS: '$layout' is not 1+1, 2+2 or 1ms" >&2
		exit 1
		;;
	esac
done
