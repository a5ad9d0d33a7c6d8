#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the figures of torch_calls.py, and of the tensor-parallel example on both backends.
# Usage: torch.sh BUILD-FOLDER [START-OF-A-FIGURE'S-NAME]...
#
#   BENCH_RUNS      turns to take the median of (default: 7)
#   BENCH_PES       (default: 2)
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
build=${1:?Usage: torch.sh BUILD-FOLDER [FIGURE]...}
python=$("$here/../../python/pytorch.sh")
export PYTHONPATH=$build/python/site OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo

# Under the default policy, gloo's threads preempt each other and it is several times slower.
torchrun() {
	chrt -b 0 "$python" -m torch.distributed.run --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 \
		--local-addr 127.0.0.1 --nproc-per-node "${BENCH_PES:-2}" "$@"
}

torchrun "$here/torch_calls.py" "${@:2}"
(($# == 1)) || exit 0
echo
for backend in shmemdev gloo; do
	torchrun "$here/../../examples/tensor_parallel.py" --backend "$backend" --turns 25 | tail -n 1
done
