#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the Python that the tests, the linter and the benchmarks take PyTorch from: TORCH_PYTHON,
# or else one in the cache, which micromamba or pip fills on first use.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=selftests/vm/cache.sh
. "$(dirname "$0")/../selftests/vm/cache.sh"

RELEASE=2.14.1
OTHERS=(numpy pip pytest setuptools)

fetch() {
	if command -v micromamba >/dev/null; then
		micromamba create -y -q -p "$PWD/env" --relocate-prefix "${PWD%.part}/env" \
			-c conda-forge "pytorch-cpu=$RELEASE" 'python>=3.12' "${OTHERS[@]}"
	else
		python3 -m venv env
		env/bin/python -m pip install -q "torch==$RELEASE" "${OTHERS[@]}"
	fi
}

if [[ ${TORCH_PYTHON:-} ]]; then
	echo "$TORCH_PYTHON"
else
	folder=$(cached "pytorch-$RELEASE" fetch)
	echo "$folder/env/bin/python"
fi
