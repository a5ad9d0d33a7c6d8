// SPDX-License-Identifier: MIT
/* An NVSHMEM program with no kernels and no calls on streams, which needs only our library. */
#include <nvshmem.h>

#include "../lib/cases.h"

int main()
{
	nvshmem_init();
	int *word = static_cast<int *>(nvshmem_calloc(1, sizeof(int)));

	nvshmem_int_atomic_inc(word, 0);
	nvshmem_barrier_all();
	CHECK(nvshmem_int_g(word, 0) == nvshmem_n_pes());
	nvshmem_finalize();
	return 0;
}
