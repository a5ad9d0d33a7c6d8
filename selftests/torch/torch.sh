# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # run sets the status
# Sourced after tap.sh: a Python that has PyTorch, and sees the package that "make wheel" has built.
# shellcheck source=selftests/tree/samples.sh
. "$SRC/selftests/tree/samples.sh"

TORCH_PYTHON=$("$SRC/python/pytorch.sh") || exit 1
export TORCH_PYTHON PYTHONPATH=$BUILD/python/site PYTHONDONTWRITEBYTECODE=1
export SEED=${SEED:-$RANDOM} OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo
TORCH_TESTS=$SRC/selftests/torch
TORCHRUN=("$TORCH_PYTHON" -m torch.distributed.run --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0
	--local-addr 127.0.0.1)

# pytests FILE [OPTION]...
pytests() {
	echo "SEED=$SEED"
	LIMIT=240 run "$TORCH_PYTHON" -m pytest -q -x --tb=line -p no:cacheprovider "$TORCH_TESTS/$1" \
		"${@:2}"
	((status == 0)) || { cat "$TMP/out" && exit 1; }
	! grep skipped "$TMP/out"
}

# torchrun RANKS SCRIPT [ARGUMENT]...
torchrun() {
	LIMIT=240 succeeds "${TORCHRUN[@]}" --nproc-per-node "$@"
}

# The package on PYTHONPATH runs a job with the README's line and no import, and loads no library but its own.
stands_alone() {
	echo 'import torch, torch.distributed as dist' >"$TMP/alone.py"
	block_of python >>"$TMP/alone.py"
	cat >>"$TMP/alone.py" <<-'END'
		dist.all_reduce(tensor := torch.ones(100000))
		assert tensor.eq(2).all()
		print(*{line.split()[-1] + "\n" for line in open("/proc/self/maps") if "libshmemdev" in line})
	END
	torchrun 2 "$TMP/alone.py"
	expect_equal "$(grep . "$TMP/out" | sort -u)" "$PYTHONPATH/shmemdev/lib/libshmemdev.so.1"
}
