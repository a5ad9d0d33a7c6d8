#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Reads the instructions that nvcc makes of the headers. It needs no GPU.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
NVCC=$("$(dirname "$0")/nvcc.sh") || exit 1
INCLUDE=("-I$BUILD/include" "-I$BUILD/include/nvshmem")

with_nvcc() {
	[[ $NVCC ]] || skip "there is no nvcc, and no micromamba to fetch one"
	"$@"
}

# Prints, for each kernel of ordering.cu, its instructions that order memory, as words in one line.
orderings() {
	[[ -s $TMP/ptx ]] || succeeds "$NVCC" -arch=sm_75 -Werror all-warnings -ptx "${INCLUDE[@]}" \
		-o "$TMP/ptx" "$SRC/selftests/gpu/ordering.cu"
	awk '
		/\.entry|\.func/ { printf "\n%s", /\.entry/ ? $NF : "function" }
		match($0, /(fence|membar|atom|red|(ld|st)\.(relaxed|acquire|release|volatile))\.[a-z0-9_.]*/) {
			printf " %s", substr($0, RSTART, RLENGTH)
		}' "$TMP/ptx" >"$TMP/orderings"
}

# each KIND COUNT PATTERN: so many kernels are of that kind, and all match.
each() {
	orderings
	grep "^$1_" "$TMP/orderings" >"$TMP/out"
	expect_equal "$(grep -Ec "$3" "$TMP/out") of $(wc -l <"$TMP/out")" "$2 of $2"
}

# The driver compiles the plug-in's one kernel from text.
kernel_assembles() {
	printf '#include <stdio.h>\n#include "cuda_apply.h"\nint main(void) { puts(apply_ptx); }\n' |
		cc "-I$SRC/libshmemdev/plugin/modules" -x c -o "$TMP/print" -
	"$TMP/print" >"$TMP/apply.ptx"
	succeeds "$NVCC" -arch=sm_90 -cubin -o "$TMP/apply.cubin" "$TMP/apply.ptx"
	grep -F '[word]' "$TMP/apply.ptx" >"$TMP/out"
	expect_equal "$(grep -Ec '(ld\.acquire|st\.release|atom\.acq_rel)\.sys' "$TMP/out")" \
		"$(wc -l <"$TMP/out")"
}

# nvcc 13 has no such target, so the preprocessor is told of one.
old_gpus_are_refused() {
	local header
	for header in nvshmem.h shmemx_cuda.cuh; do
		fails_with 'need compute capability 7.0' c++ -E -D__CUDA_ARCH__=610 "${INCLUDE[@]}" \
			"-I$SRC/selftests/gpu/emulation" -include "$header" -x c++ /dev/null
	done
}

# In PTX, a volatile access is a relaxed one of system scope.
FENCE='(membar|fence\.(sc|acq_rel))\.sys'
STORE='st\.volatile[a-z.]*\.u64'
ACQUIRE='ld\.acquire\.sys\.b[0-9]+'
check "each signal follows a fence of system scope" \
	with_nvcc each signals 10 "\( $FENCE ($STORE|(atom|red)[a-z.]*\.sys\.add\.u64)$"
check "each wait acquires at system scope" \
	with_nvcc each waits 8 "\(( $ACQUIRE)+$"
check "each fence is of system scope" with_nvcc each fences 3 "\( $FENCE$"
# The compiler may lay out the store of the barrier's own number last.
check "each barrier releases and acquires at system scope" \
	with_nvcc each meets 3 "\( ld\.volatile[a-z.]*\.u64 $FENCE( $STORE)+( $ACQUIRE)+( $STORE)?$"
check "each atomic is of system scope" with_nvcc each atomics 4 '\( (atom|red)[a-z.]*\.sys[a-z0-9.]*$'
check "the plug-in's kernel assembles, and is of system scope" with_nvcc kernel_assembles
check "a GPU older than compute capability 7.0 is refused" old_gpus_are_refused
finish
