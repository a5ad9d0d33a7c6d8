// SPDX-License-Identifier: MIT
/* Built as a shared library and as a cubin, which the tests load once their job runs. */
#include <nvshmem.h>

#include "../lib/cases.h"

extern "C" __global__ void greet(int *word)
{
	nvshmem_int_p(word, nvshmem_my_pe() + 1, (nvshmem_my_pe() + 1) % nvshmem_n_pes());
}

extern "C" void greet_next(int *word)
{
	void *arguments[] = { &word };

	CHECK(!cudaLaunchKernel(greet, 1, 1, arguments, 0, nullptr) && !cudaDeviceSynchronize());
}
