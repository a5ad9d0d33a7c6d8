// SPDX-License-Identifier: MIT
/*
 * Each PE puts a number into its right-hand neighbour's heap and adds it to a total on PE 0.
 *
 *	oshcc hello.c -o hello && oshrun -n 4 ./hello
 */
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>

/* A static variable is symmetric, just as the heap is. */
static long total;

static long number_of(int pe)
{
	return 100L * (pe + 1);
}

static void require(int condition, const char *complaint)
{
	if (condition)
		return;
	fprintf(stderr, "hello: PE %d: %s\n", shmem_my_pe(), complaint);
	shmem_global_exit(1);
}

int main(void)
{
	int me, npes, left, right;
	long *inbox;

	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	left = (me + npes - 1) % npes;
	right = (me + 1) % npes;

	inbox = shmem_malloc(sizeof(*inbox));
	require(inbox != NULL, "the heap is full");

	shmem_long_p(inbox, number_of(me), right);
	shmem_long_atomic_add(&total, number_of(me), 0);
	shmem_barrier_all();

	printf("PE %d of %d got %ld from PE %d\n", me, npes, *inbox, left);
	require(*inbox == number_of(left), "that is the wrong number");
	fflush(stdout);
	shmem_barrier_all();

	if (me == 0) {
		require(total == 50L * npes * (npes + 1), "the total is wrong");
		printf("The total is %ld, through the %s backend\n", total, shmemx_backend_name());
	}
	shmem_free(inbox);
	shmem_finalize();
	return 0;
}
