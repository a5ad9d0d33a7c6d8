// SPDX-License-Identifier: MIT
/* Valid as C99, as C11 and as C++. The suite builds it as each, with every warning an error. */
#include <mpp/shmem.h>
#include <mpp/shmemx.h>
#include <pshmem.h>
#include <shmem.h>
#include <shmemx.h>

static shmem_ctx_t contexts[] = { SHMEM_CTX_INVALID, SHMEM_CTX_DEFAULT };
static shmem_team_t teams[] = { SHMEM_TEAM_INVALID, SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED };
static long psync[_SHMEM_BARRIER_SYNC_SIZE] = { _SHMEM_SYNC_VALUE };
static long counter;

static int use_generics(int pe)
{
#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
	static double real;
	static unsigned int bits, sum;

	shmem_p(&real, 1.5, pe);
	shmem_atomic_or(contexts[1], &bits, 4U, pe);
	shmem_quiet();
	shmem_wait_until(&bits, SHMEM_CMP_EQ, 4U);
	return shmem_sync(teams[1]) || shmem_max_reduce(teams[1], &sum, &bits, 1) || sum != 4 ||
	       shmem_g(contexts[1], &real, pe) != 1.5;
#else
	return shmem_team_my_pe(teams[1]) != pe;
#endif
}

int main(void)
{
	int wrong;

	start_pes(0);
	wrong = contexts[0] == contexts[1] || teams[0] == teams[2] || use_generics(_my_pe());
	shmem_long_inc(&counter, 0);
	shmem_barrier(0, 0, _num_pes(), psync);
	shmem_sync(0, 0, pshmem_n_pes(), psync);
	if (_my_pe() == 0) {
		shmem_wait(&counter, 0);
		shmem_wait_until(&counter, _SHMEM_CMP_EQ, _num_pes());
	}
	return wrong;
}
