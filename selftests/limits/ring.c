// SPDX-License-Identifier: MIT
/* Passes numbers round a ring, through the heap and a global. The suites link it in several ways. */
#include <shmem.h>
#include <stdio.h>

/* SWAPPED makes another executable of the same size, in which the globals trade places. */
#ifdef SWAPPED
long other = 2, global = 1;
#else
long global = 1, other = 2;
#endif

int main(int argc, char **argv)
{
	int me, npes, left;
	long *block;

	(void)argv;
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	left = (me + npes - 1) % npes;
	block = shmem_malloc(sizeof(*block));
	shmem_long_p(block, me, (me + 1) % npes);
	shmem_long_p(&global, me, (me + 1) % npes);
	shmem_barrier_all();
	if (*block != left || global != left || other != 2)
		return 2;
	/* With an argument, the block leaks. */
	if (argc == 1)
		shmem_free(block);
	if (!me)
		printf("a ring of %d\n", npes);
	shmem_finalize();
	return 0;
}
