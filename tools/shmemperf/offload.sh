#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints the descriptor engine's figures, on two cores. Usage: offload.sh BUILD-FOLDER
set -euo pipefail
export SHMEMDEV_TUNING=${BENCH_TUNING:-off}

build=${1:?Usage: offload.sh BUILD-FOLDER}
oshrun=$build/bin/oshrun
mapfile -t cpus < <("$oshrun" -n 2 --report-bindings true 2>&1 | sed 's/.*CPU \([0-9]*\).*/\1/')
backend=$("$oshrun" -n 2 "$build/examples/hello" | sed -n 's/.* \(.*\) backend$/\1/p')

# Both PEs share the first core, where one of them sleeps, and leave the second to the engine.
with_spare_core() {
	taskset -c "${cpus[0]},${cpus[1]}" "$oshrun" -n 2 --bind-to none \
		taskset -c "${cpus[0]}" "$build/bench/offload" "$1"
}

echo
if [[ ${cpus[0]} == "${cpus[1]}" ]]; then
	echo "The engine's figures are left out: they need two cores."
	exit
fi
echo "The descriptor engine on the $backend backend, with one core idle; medians of 41"
with_spare_core spare
taskset -c "${cpus[0]},${cpus[1]}" "$oshrun" -n 2 "$build/bench/offload" busy
echo
echo "By size, with every non-blocking put on the ring:"
SHMEMDEV_OFFLOAD_SIZE=1 with_spare_core sweep
