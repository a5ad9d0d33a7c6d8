#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Whole programs that nvcc builds. Only the example needs a GPU.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
NVCC=$("$(dirname "$0")/nvcc.sh") || exit 1
INCLUDE=("-I$BUILD/include" "-I$BUILD/include/nvshmem")
LIMIT=200
ARCH=(${REAL_GPU:+-arch=native})
[[ ! ${REAL_GPU:-} ]] || PATH=$BUILD/selftests/gpu/real:$PATH

with_nvcc() {
	[[ $NVCC ]] || skip "there is no nvcc"
	"$@"
}

# The driver's header must agree with each of the plug-in's declarations.
declarations_match() {
	local header
	header=$(echo '#include <cuda.h>' | "$NVCC" -x c -E - | sed -En 's/^# 1 "(.*\/cuda\.h)".*/\1/p')
	succeeds cc -std=gnu11 -D_GNU_SOURCE -Wall -Werror -fsyntax-only -include "$header" \
		-DSHMEMDEV_VERSION='""' "-I$SRC/libshmemdev" "-I$SRC/libshmemdev/include" \
		"$SRC/libshmemdev/plugin/modules/cuda.c"
}

not_offered() {
	printf '#include <nvshmem.h>\n#include <nvshmemx.h>\n%s\n' \
		'int main() { return nvshmemx_qp_create(1, 0); }' >"$TMP/missing.cpp"
	fails_with nvshmemx_qp_create "$NVCC" "${INCLUDE[@]}" -c -o "$TMP/missing.o" "$TMP/missing.cpp"
}

# Built as the manual says, but as relocatable code, which NVSHMEM's programs are.
example() {
	succeeds "$NVCC" -rdc=true -Werror all-warnings "-I$BUILD/include/nvshmem" "${ARCH[@]}" \
		-o "$TMP/example" "$SRC/examples/gpu_stencil.cu" "$SRC/selftests/gpu/greet.cu" \
		"-L$BUILD/lib" -lshmemdev -Xlinker "-rpath,$BUILD/lib"
	CUDA_VISIBLE_DEVICES='' fails_with '^shmemdev: PE 0: nvshmem_init: no GPU' "$TMP/example"
	[[ ${REAL_GPU:-} ]] || return 0
	succeeds oshrun -n 3 --bind-to none "$TMP/example"
	expect_out 'matches one PE'
}

check "the plug-in's declarations are the driver's" with_nvcc declarations_match
check "a registered range's host side compiles" with_nvcc succeeds "$NVCC" -Werror all-warnings \
	"${INCLUDE[@]}" -c -o "$TMP/range.o" "$SRC/selftests/gpu/kernels/range.cu"
check "what is not offered does not compile" with_nvcc not_offered
check "the example builds, and says when there is no GPU" with_nvcc example
finish
