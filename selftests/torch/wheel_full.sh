#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The package's slower tests. install/release_full.sh installs it in the ways that users do.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/torch/torch.sh
. "$SRC/selftests/torch/torch.sh"

on_device() {
	"$SRC/selftests/vm/run.sh" --timeout 900 -- env "TORCH_PYTHON=$TORCH_PYTHON" "PYTHONPATH=$PYTHONPATH" \
		SHMEMDEV_BACKEND=device SHMEM_INFO=1 ROUNDS=1 "$TORCH_PYTHON" -m pytest -q -s -k 2 \
		-p no:cacheprovider "$TORCH_TESTS/test_calls.py" >"$TMP/out" 2>&1 || fail "the job failed"
	expect_out 'backend: device \(/dev/shmem0\)'
	expect_out '1 passed'
}

check "a job runs through /dev/shmem0 in a guest" on_device
finish
