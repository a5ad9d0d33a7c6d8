#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The package as users get it, and its slower tests.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/torch/torch.sh
. "$SRC/selftests/torch/torch.sh"

# The clone is pip's own, and gone with the original before the job runs.
from_git() {
	unset MAKEFLAGS B
	"$SRC/scripts/dist.sh" source "$BUILD" | tar -xz -C "$TMP"
	git -C "$TMP/source" init -q
	git -C "$TMP/source" add .
	git -C "$TMP/source" -c user.name=test -c user.email= commit -qm source
	PYTHONPATH='' LIMIT=900 succeeds "$TORCH_PYTHON" -m pip install --no-deps --target "$TMP/site" \
		"git+file://$TMP/source"
	rm -r "$TMP/source"
	PYTHONPATH=$TMP/site stands_alone
}

on_device() {
	"$SRC/selftests/vm/run.sh" --timeout 900 -- env "TORCH_PYTHON=$TORCH_PYTHON" "PYTHONPATH=$PYTHONPATH" \
		SHMEMDEV_BACKEND=device SHMEM_INFO=1 ROUNDS=1 "$TORCH_PYTHON" -m pytest -q -s -k 2 \
		-p no:cacheprovider "$TORCH_TESTS/test_calls.py" >"$TMP/out" 2>&1 || fail "the job failed"
	expect_out 'backend: device \(/dev/shmem0\)'
	expect_out '1 passed'
}

check "pip builds it from a git URL, and it runs with the source deleted" from_git
check "a job runs through /dev/shmem0 in a guest" on_device
finish
