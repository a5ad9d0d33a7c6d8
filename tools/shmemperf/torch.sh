#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the figures of torch_calls.py, and of the tensor-parallel example on both backends.
# Usage: torch.sh BUILD-FOLDER [START-OF-A-FIGURE'S-NAME]...
#
#   BENCH_RUNS      turns to take the median of (default: 7)
#   BENCH_PES       (default: 2)
#   BENCH_HOSTS     the ranks of each test host, as in 2+2: gives the calls' figures across those, over TCP
set -euo pipefail
export SHMEMDEV_TUNING=${BENCH_TUNING:-off}

here=$(dirname "${BASH_SOURCE[0]}")
build=${1:?Usage: torch.sh BUILD-FOLDER [FIGURE]...}
python=$("$here/../../python/pytorch.sh")
export PYTHONPATH=$build/python/site OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo

# Under the default policy, gloo's threads preempt each other and it is several times slower.
torchrun() {
	chrt -b 0 "$python" -m torch.distributed.run --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 \
		--local-addr 127.0.0.1 --nproc-per-node "${BENCH_PES:-2}" "$@"
}

# The hosts are network namespaces, which share out the CPUs in turn.
across_hosts() {
	local counts cpus host started=() status=0 pid i
	IFS=+ read -ra counts <<<"$BENCH_HOSTS"
	make_hosts ${#counts[@]}
	export HOST_CPUS UCX_TLS=tcp,self GLOO_SOCKET_IFNAME=data
	export MASTER_ADDR=node1 MASTER_PORT=29500 WORLD_SIZE=$((BENCH_HOSTS))
	cpus=$("$build/bin/oshrun" -n 2 --report-bindings true 2>&1 | sed 's/.*CPU \([0-9]*\).*/\1/')
	HOST_CPUS=$(for host in "${counts[@]}"; do echo "$cpus"; done | paste -sd ' ')
	for host in "${!counts[@]}"; do
		for ((i = 0; i < counts[host]; i++)); do
			RANK=${#started[@]} timeout -k 5 300 "$HOSTS_FOLDER/agent.sh" "node$((host + 1))" \
				chrt -b 0 "$python" "$here/torch_calls.py" "$@" &
			started+=($!)
		done
	done
	for pid in "${started[@]}"; do
		wait "$pid" || status=$?
	done
	return $status
}

if [[ ${BENCH_HOSTS:-} ]]; then
	[[ $BENCH_HOSTS =~ ^[1-9](\+[1-9])+$ ]] ||
		{ echo "bench: BENCH_HOSTS: '$BENCH_HOSTS' is not like 2+2" >&2 && exit 1; }
	# shellcheck source=selftests/net/hosts.sh
	. "$here/../../selftests/net/hosts.sh"
	can_isolate || { echo "bench: this user cannot make network namespaces" >&2 && exit 1; }
	isolate "$0" "$@"
	across_hosts "${@:2}"
	exit
fi
torchrun "$here/torch_calls.py" "${@:2}"
(($# == 1)) || exit 0
echo
for backend in shmemdev gloo; do
	torchrun "$here/../../examples/tensor_parallel.py" --backend "$backend" --turns 25 | tail -n 1
done
