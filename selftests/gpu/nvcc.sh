#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the CUDA compiler that the tests use: NVCC, or the machine's, or else one in the cache, which
# micromamba fills on first use. With none of them it prints nothing.
# shellcheck disable=SC2317 # cached calls the function
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=selftests/vm/cache.sh
. "$(dirname "$0")/../vm/cache.sh"

RELEASE=13.0

fetch() {
	micromamba create -y -q -p "$PWD/env" --relocate-prefix "${PWD%.part}/env" -c conda-forge \
		"cuda-version=$RELEASE" cuda-nvcc-impl
}

if [[ ${NVCC:-} ]]; then
	echo "$NVCC"
elif command -v nvcc || command -v "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; then
	exit 0
elif [[ -d $CACHE/nvcc-$RELEASE ]] || command -v micromamba >/dev/null; then
	folder=$(cached "nvcc-$RELEASE" fetch)
	echo "$folder/env/bin/nvcc"
fi
