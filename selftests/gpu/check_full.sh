#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The scripts of make check-gpu, with the emulated benchmark and with stand-ins for the tools.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
export LD_LIBRARY_PATH=$BUILD/selftests/gpu/driver TEST_LOADS=1 NVSHMEM_HOME=$TMP/none
export BENCH_PROGRAM=$BUILD/selftests/gpu/emulated/bench BENCH_RUNS=1 BENCH_SECONDS=0
export NVCC=$TMP/nvcc MAKE=$TMP/make GPU_SUITES=$TMP/suite
PATH=$TMP:$PATH
CHECK=("$SRC/selftests/gpu/check.sh" "$BUILD")
BENCH=("$SRC/tools/shmemperf/gpu.sh" "$BUILD")
FIGURES='put_8 put_signal_8 put_block_64K put_block_16M allreduce_8 allreduce_64K allreduce_16M'

# tool NAME COMMAND
tool() {
	printf '#!/bin/bash\n%s\n' "$2" >"$TMP/$1"
	chmod +x "$TMP/$1"
}

# A machine where all is well
# shellcheck disable=SC2016 # the tools expand these
machine() {
	tool nvidia-smi 'echo "GPU 0: Test GPU"'
	tool nvcc 'while [[ $1 != -o ]]; do shift; done; cp "${0%/*}/theirs" "$2"'
	tool make '[[ $* == *gpu-programs ]]'
	tool suite '[[ $REAL_GPU ]] && printf "ok 1 a test\n1..1\n"'
	tool theirs 'exec "$BENCH_PROGRAM" "$@"'
}

install_nvshmem() {
	NVSHMEM_HOME=$TMP/nvshmem
	mkdir -p "$NVSHMEM_HOME"/{include,lib}
	touch "$NVSHMEM_HOME"/{include/nvshmem.h,lib/libnvshmem_host.so.3}
}

# has_figures COLUMNS
has_figures() {
	local figure
	for figure in $FIGURES; do
		expect_out "^$figure .*( +[0-9]+\.[0-9]+){$1}"
	done
}

passes() {
	machine
	succeeds "${CHECK[@]}"
	expect_out '^1 passed, 0 failed'
	has_figures 1
	expect_out '^NVSHMEM is left out, as it is not installed'
}

# stops PATTERN TOOL COMMAND: that one line, and bash's word if a signal has ended a child
stops() {
	machine
	tool "$2" "$3"
	[[ $3 ]] || rm "$TMP/$2"
	fails_with "^check-gpu: $1" "${CHECK[@]}"
	expect_equal "$(grep -cvx Terminated "$TMP/err")" 1
}

runs_out_of_time() {
	GPU_SECONDS=2 stops 'the tests did not end within the 2 s' suite 'sleep 30'
}

test_fails() {
	machine
	tool suite 'printf "not ok 1 a test\n1..1\n"'
	run "${CHECK[@]}"
	expect_status 1
	has_figures 1
}

beside_nvshmem() {
	machine
	install_nvshmem
	succeeds "${BENCH[@]}"
	expect_out 'shmemdev +NVSHMEM'
	has_figures 2
}

# without_nvshmem PATTERN TOOL COMMAND
without_nvshmem() {
	machine
	install_nvshmem
	tool "$2" "$3"
	succeeds "${BENCH[@]}"
	has_figures 1
	expect_out "^NVSHMEM is left out, as $1"
}

ours_fails() {
	CUDA_VISIBLE_DEVICES='' fails_with '^bench: shmemdev failed: gpu: there is no GPU' "${BENCH[@]}"
}

check "it builds, tests and times" passes
check "no nvcc" stops 'there is no nvcc' nvcc ''
check "no GPU" stops 'there is no GPU' nvidia-smi 'echo No devices were found; exit 6'
check "a build that fails" stops 'the build failed' make false
check "it keeps to its time" runs_out_of_time
check "a test that fails fails the run, which still times" test_fails
check "NVSHMEM's figures stand beside ours" beside_nvshmem
check "an NVSHMEM that does not build" without_nvshmem 'gpu.cu does not build.*: error 1' nvcc 'echo error 1; false'
check "an NVSHMEM that does not run" without_nvshmem 'it failed: no MPS' theirs 'echo no MPS >&2; false'
check "a failure of our own benchmark is an error" ours_fails
finish
