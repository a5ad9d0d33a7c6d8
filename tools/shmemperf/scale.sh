#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Prints what large jobs, many blocks, a killed PE and the profiler cost. Usage: scale.sh BUILD-FOLDER
set -euo pipefail
export SHMEMDEV_TUNING=${BENCH_TUNING:-off}
export LC_ALL=C

build=${1:?Usage: scale.sh BUILD-FOLDER}
runs=${BENCH_RUNS:-7}
oshrun=$build/bin/oshrun
scale=$build/bench/scale
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

now() {
	echo "${EPOCHREALTIME/./}"
}

# median_ms [FILE]: of microseconds
median_ms() {
	sort -n "$@" | awk '{ us[NR] = $1 } END { printf "%.1f", us[int((NR + 1) / 2)] / 1000 }'
}

# took COMMAND...
took() {
	local began=${EPOCHREALTIME/./}
	"$@" >"$work/out" 2>"$work/err" </dev/null || { cat "$work/err" >&2 && exit 1; }
	echo $((${EPOCHREALTIME/./} - began))
}

kill_to_end() {
	"$oshrun" -n "$1" "$scale" victim >"$work/out" 2>"$work/err" </dev/null || :
	echo $(($(now) - $(<"$work/out")))
}

repeat() {
	for ((run = 0; run < runs; run++)); do
		"$@"
	done
}

# profile_cost EXAMPLE: with and without, in turn
profile_cost() {
	local plain profiled
	rm -f "$work"/{plain,profiled}
	for ((run = 0; run < runs; run++)); do
		took "$oshrun" -n 2 "$build/examples/$1" >>"$work/plain"
		took "$oshrun" -n 2 --profile="$work/page" "$build/examples/$1" >>"$work/profiled"
	done
	plain=$(median_ms "$work/plain") profiled=$(median_ms "$work/profiled")
	awk -v name="$1" -v a="$plain" -v b="$profiled" \
		'BEGIN { printf "%-10s %9.1f %15.1f %+9.1f%%\n", name, a, b, 100 * (b / a - 1) }'
}

echo
echo "Whole jobs on $(nproc) CPUs; medians of $runs"
printf '%4s %22s %12s %22s\n' PEs 'launch to exit, ms' 'KiB per PE' 'kill to the end, ms'
for pes in 2 16 64 256; do
	launch=$(repeat took "$oshrun" -n "$pes" "$scale" memory | median_ms)
	printf '%4d %22s %12s' "$pes" "$launch" "$(<"$work/out")"
	printf ' %22s\n' "$(repeat kill_to_end "$pes" | median_ms)"
done

echo
echo "shmem_free and shmem_malloc on one PE, ns for a pair"
printf '%12s %22s %18s\n' 'live blocks' 'among 1,000 of them' 'among them all'
"$oshrun" -n 1 "$scale" allocator

echo
echo "The examples on 2 PEs, launch to exit; medians of $runs"
printf '%-10s %9s %15s\n' example ms 'with --profile'
for example in heat survive attention embedding moe reshard workqueue; do
	profile_cost "$example"
done
