#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The PyTorch backend on one host.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/torch/torch.sh
. "$SRC/selftests/torch/torch.sh"

trains() {
	torchrun 4 "$TORCH_TESTS/training.py"
	expect_equal "$(grep -c 'agrees with gloo' "$TMP/out")" 5
}

decodes() {
	torchrun 2 "$SRC/examples/tensor_parallel.py" --turns 1
	expect_out '^2 ranks decode the same 32 tokens as one process$'
	expect_out '^shmemdev: [0-9.]+ tokens a second'
}

upstream() {
	LIMIT=600 succeeds "$TORCH_PYTHON" "$TORCH_TESTS/upstream.py"
	tail -n 1 "$TMP/out" >&3
}

from_wheel() {
	succeeds "$TORCH_PYTHON" -m pip install --no-deps --target "$TMP/site" "$BUILD"/python/*.whl
	PYTHONPATH=$TMP/site stands_alone
}

check "the wheel carries all that it needs" from_wheel
check "every call agrees with a model on 1 to 4 ranks" pytests test_calls.py
check "work objects, futures, odd tensors and bad arguments" pytests test_work.py
check "deaths, delays, mismatches, forks and Ctrl-C" pytests test_failures.py
check "shared tensors and symmetric memory" pytests test_shared.py
check "DDP, FSDP2, tensor parallelism and a pipeline train as on gloo" trains
check "the example decodes as one process does" decodes
check "PyTorch's own tests pass wherever they do on gloo" upstream 3>"$TMP/counts"
sed 's/^/# /' "$TMP/counts"
finish
