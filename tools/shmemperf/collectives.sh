#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the figures of collectives.c for shmemdev beside those of Open MPI's MPI.
# Usage: collectives.sh BUILD-FOLDER [START-OF-A-FIGURE'S-NAME]...
#
#   BENCH_RUNS      rounds to take the median of (default: 7)
#   BENCH_PES       (default: 2)
#   BENCH_PRIVATE   if set, our buffers are private memory, as MPI's always are
#   BENCH_OPENMPI   the folder of Open MPI's mpicc and mpirun (default: /usr/bin)
set -euo pipefail
export SHMEMDEV_TUNING=${BENCH_TUNING:-off}
export LC_ALL=C

here=$(dirname "${BASH_SOURCE[0]}")
build=${1:?Usage: collectives.sh BUILD-FOLDER [FIGURE]...}
filters=("${@:2}")
runs=${BENCH_RUNS:-7}
pes=${BENCH_PES:-2}
openmpi=${BENCH_OPENMPI:-/usr/bin}

die() {
	echo "bench: $*" >&2
	exit 1
}

[[ $runs =~ ^[1-9][0-9]*$ ]] || die "BENCH_RUNS: '$runs' is not a positive number"
[[ $pes =~ ^[1-9][0-9]*$ ]] || die "BENCH_PES: '$pes' is not a positive number"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# sample CONTENDER LAUNCHER...
sample() {
	: >"$work/probe"
	(($(nproc) < 2 || runs == 1)) || local -x BENCH_PROBE=$work/probe
	timeout --foreground -k 5 300 "${@:2}" -n "$pes" "$work/$1" "${filters[@]}" </dev/null |
		sed "s/^/$1 /" >>"$work/samples"
}

# Our own failure is an error; the peer's only costs its column.
sample_openmpi() {
	local crowd=()
	((pes <= $(nproc))) || crowd=(--bind-to none --mca mpi_yield_when_idle 1)
	sample openmpi "$openmpi/mpirun" --allow-run-as-root --oversubscribe "${crowd[@]}" && return
	left_out='it failed'
	sed -i '/^openmpi /d' "$work/samples"
}

# Reads the table, whose fifth column is the ratio.
summarise() {
	awk '
	function note(group) {
		if (!(group in count))
			groups[++ngroups] = group
		if (!count[group]++ || $5 < least[group])
			least[group] = $5
		logs[group] += log($5)
	}
	{ ours[$1] = $3 }
	$1 ~ /_/ && $5 + 0 > 0 {
		split($1, part, "_")
		note(part[1] " " part[3])
		note("all " part[3])
	}
	END {
		for (i = 1; i <= ngroups; i++)
			printf "%-20s %.2f times as fast in the geometric mean, %.2f at the least\n",
			    groups[i], exp(logs[groups[i]] / count[groups[i]]), least[groups[i]]
		if (ours["sparse_16M"] && ours["allreduce_16M_same"])
			printf "Adding 1%% of the rows is %.1f times as fast as our dense allreduce.\n",
			    ours["allreduce_16M_same"] / ours["sparse_16M"]
	}' | sort
}

left_out=
"$build/bin/oshcc" -O2 -o "$work/shmemdev" "$here/collectives.c"
"$openmpi/mpicc" -O2 -DWITH_MPI -o "$work/openmpi" "$here/collectives.c" 2>/dev/null ||
	left_out="$openmpi/mpicc cannot build it (install openmpi-bin, libopenmpi-dev)"
for ((run = 1; run <= runs; run++)); do
	echo "bench: collectives, round $run of $runs" >&2
	sample shmemdev "$build/bin/oshrun" || die "shmemdev failed"
	[[ $left_out ]] || sample_openmpi
done
[[ -s $work/samples ]] || die "no figure starts with '${filters[*]}'"

echo
echo "Collectives on $pes PEs${BENCH_PRIVATE:+ and private buffers}, beside MPI's; medians of $runs interleaved runs"
export -f summarise
"$here/tables.sh" "$work/samples" 24 summarise
[[ -z $left_out ]] || echo "Open MPI is left out: $left_out"
