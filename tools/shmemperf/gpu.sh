#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the figures of gpu.cu for shmemdev, and beside them NVSHMEM's where that is installed.
# make check-gpu builds ours, and runs this. Usage: gpu.sh BUILD-FOLDER
#
#   BENCH_RUNS       rounds to take the median of (default: 3)
#   BENCH_SECONDS    that each figure is timed for, at least (default: 0.2)
#   BENCH_PROGRAM    our build of gpu.cu, if it is not that of make check-gpu
#   NVSHMEM_HOME     the folder with NVSHMEM's include/ and lib/ (default: where its packages put them)
#   NVCC, GPU_ARCH   for NVSHMEM's build (default: nvcc, native)
set -euo pipefail
export LC_ALL=C

here=$(dirname "${BASH_SOURCE[0]}")
ours=${BENCH_PROGRAM:-${1:?Usage: gpu.sh BUILD-FOLDER}/selftests/gpu/real/bench}
runs=${BENCH_RUNS:-3}

die() {
	echo "bench: $*" >&2
	exit 1
}

# The folders that may have NVSHMEM: its own, pip's, conda's, and those of NVIDIA's Debian packages
homes() {
	[[ ! ${NVSHMEM_HOME:-} ]] || exec echo "$NVSHMEM_HOME"
	python3 -c 'import nvidia.nvshmem as n; print(*n.__path__)' 2>/dev/null || :
	printf '%s\n' ${CONDA_PREFIX:+"$CONDA_PREFIX"} /usr/local/nvshmem /opt/nvshmem /usr/local/cuda /usr
}

# Sets $include and $library.
find_nvshmem() {
	local home
	while read -r home; do
		for include in "$home"/{include,include/nvshmem_*,targets/*/include}; do
			for library in "$home"/{lib,lib64,lib/*/nvshmem/*}/libnvshmem_host.so*; do
				[[ ! -e $include/nvshmem.h || ! -e $library ]] || return 0
			done
		done
	done < <(homes)
	return 1
}

build_nvshmem() {
	"${NVCC:-nvcc}" -O2 "-arch=${GPU_ARCH:-native}" -rdc=true "-I$include" -o "$work/NVSHMEM" \
		"$here/gpu.cu" "-L${library%/*}" -lnvshmem_device \
		-Xlinker "$library,--disable-new-dtags,-rpath,${library%/*}" >"$work/log" 2>&1
}

# sample CONTENDER PROGRAM: a run that fails gives no figures.
sample() {
	local rank pids=() status=0
	rm -f "$work/id" "$work/figures" "$work/log"
	for rank in 0 1; do
		GPU_RANK=$rank timeout --foreground -k 2 $((30 * ${SLOW:-1})) "$2" "$work/id" \
			"${BENCH_SECONDS:-0.2}" >>"$work/figures" 2>>"$work/log" &
		pids+=($!)
	done
	wait "${pids[0]}" || status=$?
	wait "${pids[1]}" || status=$?
	((status == 0)) || echo "status $status" >>"$work/log"
	((status == 0)) && sed -En "s/^[a-z_]+_[0-9]+[KM]? [0-9.]+ [^ ]+\$/$1 &/p" "$work/figures" >>"$work/samples"
}

# The log's first complaint
reason() {
	grep -im 1 error "$work/log" || grep -m 1 . "$work/log" || :
}

[[ $runs =~ ^[1-9][0-9]*$ ]] || die "BENCH_RUNS: '$runs' is not a positive number"
[[ -x $ours ]] || die "there is no $ours; make check-gpu builds it"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

absence=
if ! find_nvshmem; then
	absence="it is not installed; NVSHMEM_HOME can say where it is"
elif ! build_nvshmem; then
	absence="gpu.cu does not build against it: $(reason)"
fi
for ((run = 1; run <= runs; run++)); do
	sample shmemdev "$ours" || die "shmemdev failed: $(reason)"
	[[ $absence ]] || sample NVSHMEM "$work/NVSHMEM" || absence="it failed: $(reason)"
done

echo "2 PEs, on the first two GPUs or sharing one; medians of $runs interleaved runs"
"$here/tables.sh" "$work/samples" 18
[[ ! $absence ]] || echo "NVSHMEM is left out, as $absence"
