// SPDX-License-Identifier: MIT
/* A profiler in the program: it replaces some routines, and reaches the library by pshmem_. */
#include "harness.h"

#include <pshmem.h>

static struct {
	int inits, puts, barriers, allocations;
} seen;

void shmem_init(void)
{
	seen.inits++;
	pshmem_init();
}

void shmem_long_put(long *dest, const long *source, size_t nelems, int pe)
{
	seen.puts++;
	pshmem_long_put(dest, source, nelems, pe);
}

void shmem_barrier_all(void)
{
	seen.barriers++;
	pshmem_barrier_all();
}

void *shmem_malloc(size_t size)
{
	seen.allocations++;
	return pshmem_malloc(size);
}

int main(void)
{
	long *block, values[2];

	shmem_init();
	learn_job();
	values[0] = me;
	values[1] = -me;
	block = shmem_malloc(sizeof(values));
	CHECK(block);
	/* The library's own pcontrol takes any arguments and does nothing. */
	shmem_pcontrol(0);
	shmem_long_put(&block[0], &values[0], 1, next);
	shmem_pcontrol(3, "trace", 1.5);
	shmem_put(&block[1], &values[1], 1, next);
	shmem_barrier_all();
	CHECK(block[0] == prev && block[1] == -prev);
	shmem_free(block);
	shmem_free(shmem_calloc(1, 1));
	shmem_finalize();
	/* The barriers inside the library's routines are not the program's, and are not counted. */
	CHECK(seen.inits == 1 && seen.puts == 2 && seen.barriers == 1 && seen.allocations == 1);
	return report_success();
}
