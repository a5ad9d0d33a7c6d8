// SPDX-License-Identifier: MIT
/*
 * Loses a PE in mid-run and still reaches the right answer. The PEs count the steps of the Collatz
 * sequences below a million, a block at a time. The survivors read from the dead PE's heap which
 * blocks it had finished, and share out the rest.
 *
 *	oshrun -n 4 --survive survive [PE THAT DIES]
 */
#include <shmemx.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCKS 500
#define BLOCK 2000

static long steps_in(long block)
{
	long steps = 0;

	for (long start = block * BLOCK + 1; start <= (block + 1) * BLOCK; start++)
		for (long n = start; n > 1; steps++)
			n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}

/* What any PE, dead or alive, has found for a block; 0 if none has. */
static long result_of(const long *results, long block)
{
	long steps = 0;

	for (int pe = 0; !steps && pe < shmem_n_pes(); pe++)
		steps = shmem_long_g(&results[block], pe);
	return steps;
}

static void work(shmem_team_t team, long *results, int victim)
{
	for (long block = shmem_team_my_pe(team); block < BLOCKS; block += shmem_team_n_pes(team)) {
		if (shmem_my_pe() == victim && block > BLOCKS / 2)
			raise(SIGKILL);
		if (!result_of(results, block))
			results[block] = steps_in(block);
	}
}

int main(int argc, char **argv)
{
	int victim = argc > 1 ? (int)strtol(argv[1], NULL, 10) : -1;
	shmem_team_t team = SHMEM_TEAM_WORLD;
	long *results, total = 0;

	shmem_init();
	results = shmem_calloc(BLOCKS, sizeof(*results));
	if (!results)
		shmem_global_exit(1);

	/* The barrier fails on all PEs or on none, so all take the same way. */
	work(team, results, victim);
	while (shmem_team_sync(team) == SHMEMX_ERR_PE_FAILED) {
		if (shmemx_shrink(&team))
			shmem_global_exit(1);
		work(team, results, victim);
	}

	for (long block = 0; block < BLOCKS; block++)
		total += result_of(results, block);
	if (shmem_team_my_pe(team) == 0)
		printf("%ld steps, with %d of %d PEs left\n", total, shmem_team_n_pes(team),
		       shmem_n_pes());
	shmem_free(results);
	shmem_finalize();
	return 0;
}
