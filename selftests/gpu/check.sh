#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# make check-gpu: builds the GPU's tests, runs them on this machine's GPU, and prints the timings.
# It needs make, a C and a C++ compiler, and nvcc, and fetches nothing. Usage: check.sh BUILD-FOLDER
#
#   NVCC, MAKE     the commands
#   GPU_SECONDS    after so long in all, it stops and fails (default: 590)
set -u

here=$(dirname "$0")
build=${1:?Usage: check.sh BUILD-FOLDER}
limit=${GPU_SECONDS:-590}
read -ra make <<<"${MAKE:-make}"
read -ra suites <<<"${GPU_SUITES:-$(echo "$here"/{space_test,kernels_full,ptx_test,nvcc_full}.sh)}"

die() {
	echo "check-gpu: $*" >&2
	exit 1
}

# in_time WHAT COMMAND...
in_time() {
	local began=$SECONDS status=124
	if ((SECONDS < limit)); then
		timeout -k 5 $((limit - SECONDS)) "${@:2}" </dev/null
		status=$?
	fi
	((status != 124)) || die "$1 did not end within the $limit s of GPU_SECONDS"
	echo "check-gpu: $1 took $((SECONDS - began)) s"
	return "$status"
}

[[ $limit =~ ^[1-9][0-9]*$ ]] || die "GPU_SECONDS: '$limit' is not a positive number"
command -v "${NVCC:-}" >/dev/null || die "there is no nvcc; give its path as NVCC="
gpus=$(nvidia-smi -L 2>/dev/null | grep '^GPU ') || die "there is no GPU: nvidia-smi lists none"
echo "$gpus"

in_time "the build" "${make[@]}" "B=$build" "NVCC=$NVCC" gpu-programs || die "the build failed"
BUILD=$(cd "$build" && pwd)
export BUILD NVCC REAL_GPU=1
in_time "the tests" "$here/../run.sh" "${suites[@]}"
status=$?
in_time "the timings" "$here/../../tools/shmemperf/gpu.sh" "$BUILD" || status=1
exit "$status"
