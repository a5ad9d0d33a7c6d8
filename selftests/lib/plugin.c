// SPDX-License-Identifier: MIT
/* The SHMEM part of dlopen.c, as an interpreter's extension module would have it. */
#include <shmem.h>

#include "cases.h"

void plugin_run(long *host_static);

void plugin_run(long *host_static)
{
	long *heap;

	shmem_init();
	heap = shmem_calloc(1, sizeof(*heap));
	shmem_long_p(host_static ?: heap, 2 - shmem_my_pe(), 1 - shmem_my_pe());
	shmem_barrier_all();
	CHECK(*heap == 1 + shmem_my_pe());
	shmem_finalize();
}
