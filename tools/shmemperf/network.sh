#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the figures of network.c for shmemdev beside Open MPI's, on the same UCX. The two hosts
# are network namespaces, with a CPU each and TCP between them.
# Usage: network.sh BUILD-FOLDER [START-OF-A-FIGURE'S-NAME]...
#
#   BENCH_RUNS      rounds to take the median of (default: 5)
#   BENCH_OPENMPI   the folder of Open MPI's oshcc and mpirun (default: /usr/bin)
set -euo pipefail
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

# sample CONTENDER OPTION...
sample() {
	timeout --foreground -k 5 120 "$OPENMPI/mpirun" --host node1,node2 -n 2 -x UCX_TLS \
		-x UCX_NET_DEVICES "${@:2}" "$work/$1" "${filters[@]}" </dev/null |
		sed "s/^/$1 /" >>"$work/samples"
}

# Our own failure is an error; the peer's only costs its column. These settings keep it from
# crashing at exit.
sample_openmpi() {
	sample openmpi --mca memory ^patcher --mca pml ob1 --mca btl self,tcp && return
	left_out='it failed'
	sed -i '/^openmpi /d' "$work/samples"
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
export HOST_CPUS UCX_TLS=tcp,self
# In a session of its own, a daemon would escape the priority that this script was given.
export OMPI_MCA_orte_leave_session_attached=1
"$build/bin/oshcc" -O2 -o "$work/shmemdev" "$here/network.c"
"$OPENMPI/oshcc" -O2 -o "$work/openmpi" "$here/network.c"
left_out=''
for ((run = 1; run <= runs; run++)); do
	echo "bench: round $run of $runs across hosts" >&2
	sample shmemdev
	[[ $left_out ]] || sample_openmpi
done

echo
echo "Two network namespaces on CPUs $HOST_CPUS, UCX $(pkg-config --modversion ucx) over TCP;" \
	"medians of $runs interleaved runs"
echo
awk -f "$here/table.awk" "$work/samples"
[[ ! $left_out ]] || echo "Open MPI is left out: $left_out"
