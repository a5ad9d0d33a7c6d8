#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What nvcc makes of the headers. Only the example needs a GPU.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
NVCC=${NVCC-$(command -v nvcc || command -v /usr/local/cuda/bin/nvcc)}
INCLUDE=("-I$BUILD/include" "-I$BUILD/include/nvshmem")
LIMIT=200
ARCH=(${REAL_GPU:+-arch=native})

with_nvcc() {
	[[ $NVCC ]] || skip "there is no nvcc"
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

# The driver's header must agree with each of the plug-in's declarations.
declarations_match() {
	local folder
	folder=$(dirname "$(realpath "$NVCC")")/../include
	[[ -e $folder/cuda.h ]] || folder=/usr/include
	succeeds cc -std=gnu11 -D_GNU_SOURCE -Wall -Werror -fsyntax-only -include "$folder/cuda.h" \
		-DSHMEMDEV_VERSION='""' "-I$SRC/libshmemdev" "-I$SRC/libshmemdev/include" \
		"$SRC/libshmemdev/plugin/modules/cuda.c"
}

# The driver compiles the plug-in's one kernel from text.
kernel_assembles() {
	printf '#include <stdio.h>\n#include "cuda_apply.h"\nint main(void) { puts(apply_ptx); }\n' |
		cc "-I$SRC/libshmemdev/plugin/modules" -x c -o "$TMP/print" -
	"$TMP/print" >"$TMP/apply.ptx"
	succeeds "$NVCC" -arch=sm_90 -cubin -o "$TMP/apply.cubin" "$TMP/apply.ptx"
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

# With the test driver, and no kernels
with_mpi() {
	command -v mpicxx mpirun >/dev/null || skip "there is no MPI"
	succeeds mpicxx -std=gnu++17 -DOMPI_SKIP_MPICXX "${INCLUDE[@]}" "-I$SRC/selftests/gpu/emulation" \
		-o "$TMP/with_mpi" "$SRC/selftests/gpu/with_mpi.cpp" "-L$BUILD/lib" -lshmemdev \
		"-Wl,-rpath,$BUILD/lib"
	LD_LIBRARY_PATH=$BUILD/selftests/gpu/driver succeeds mpirun --allow-run-as-root \
		--oversubscribe --mca btl self,vader -n 4 "$TMP/with_mpi"
	expect_equal "$(grep -c passed "$TMP/out")" 4
}

# In PTX, a volatile access is a relaxed one of system scope.
FENCE='(membar|fence\.(sc|acq_rel))\.sys'
STORE='st\.volatile[a-z.]*\.u64'
ACQUIRE='ld\.acquire\.sys\.b[0-9]+'
check "each signal follows a fence of system scope" \
	with_nvcc each signals 10 "\( $FENCE ($STORE|(atom|red)[a-z.]*\.sys\.add\.u64)$"
check "each wait acquires at system scope" \
	with_nvcc each waits 8 "\((( $ACQUIRE)+| ld\.volatile\.u64 $FENCE)$"
check "each fence is of system scope" with_nvcc each fences 3 "\( $FENCE$"
check "each barrier releases and acquires at system scope" \
	with_nvcc each meets 3 "\( ld\.volatile[a-z.]*\.u64 $FENCE( $STORE)+( $ACQUIRE)+$"
check "each atomic is of system scope" with_nvcc each atomics 4 '\( (atom|red)[a-z.]*\.sys[a-z0-9.]*$'
check "the plug-in's declarations are the driver's" with_nvcc declarations_match
check "the plug-in's kernel assembles" with_nvcc kernel_assembles
check "what is not offered does not compile" with_nvcc not_offered
check "a job starts from an MPI communicator" with_mpi
check "the example builds, and says when there is no GPU" with_nvcc example
finish
