// SPDX-License-Identifier: MIT
/* Other libraries' names, from C and from C++: a routine of each family. */
#include <shmemx.h>
#include <unistd.h>

#include "../lib/cases.h"

static int me, next, npes;
static long psync[_SHMEM_ALLTOALL_SYNC_SIZE];

#ifdef __cplusplus
#include <complex>

static void complex_classes(void)
{
	static std::complex<double> mine, sum, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
	static std::complex<float> i(0, 1), product;

	mine = std::complex<double>(1, 2);
	shmem_barrier_all();
	shmem_complexd_sum_to_all(&sum, &mine, 1, 0, 0, npes, work, psync);
	CHECK(sum == std::complex<double>(2, 4));
	CHECK(!shmem_prod_reduce(SHMEM_TEAM_WORLD, &product, &i, 1) && product == -1.0f);
	CHECK(!shmem_complexd_sum_inscan(SHMEM_TEAM_WORLD, &sum, &mine, 1) && sum.real() == me + 1);
}
#endif

static void of_sandia(void)
{
	static const long from[4] = { 1, 2, 3, 4 };
	static long to[6], sum;
	static uint64_t signals;
	double start = shmemx_wtime();
	char host[256];
	long got[2];

	shmemx_ibput(to, from, 3, 2, 2, 2, next);
	shmemx_signal_add(&signals, 2, next);
	shmemx_signal_add(SHMEM_CTX_DEFAULT, &signals, 3, next);
	shmem_barrier_all();
	CHECK(to[1] == 2 && !to[2] && to[3] == 3 && signals == 5);
	shmemx_ctx_ibget64(SHMEM_CTX_DEFAULT, got, to, 1, 3, 1, 2, next);
	CHECK(got[0] == 1 && got[1] == 3);
	CHECK(!shmemx_sum_exscan(SHMEM_TEAM_WORLD, &sum, &to[1], 1) && sum == 2L * me);
	CHECK(!shmemx_long_sum_inscan(SHMEM_TEAM_WORLD, &sum, to, 1) && sum == me + 1);
	CHECK(shmem_team_n_pes(SHMEMX_TEAM_NODE) == npes);
	CHECK(shmem_malloc_with_hints(8, SHMEMX_MALLOC_NO_BARRIER));
	CHECK(!gethostname(host, sizeof(host)) && !strcmp(host, shmemx_nodename()));
	usleep(10000);
	CHECK(shmemx_wtime() - start >= 0.01 && shmemx_wtime() - start < 9);
}

static void of_open_mpi(void)
{
	static int16_t mine, most, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
	static long long bits = -2;
	int64_t *word = (int64_t *)shmemx_malloc_with_hint(8, SHMEM_HINT_ATOMICS);

	CHECK(shmem_atomic_fetch_xor(&bits, 3LL, next) == -2);
	shmemx_int64_p(word, 4, next);
	shmem_quiet();
	CHECK(shmemx_int64_fadd(word, 2, next) == 4);
	CHECK(shmemx_int64_atomic_fetch_or(word, 1, next) == 6);
	shmem_barrier_all();
	shmemx_int64_wait(word, 0);
	shmemx_int64_wait_until(word, SHMEM_CMP_EQ, 7);
	mine = (int16_t)-me;
	shmemx_int16_min_to_all(&most, &mine, 1, 0, 0, npes, work, psync);
	CHECK(bits == -3 && most == -1);
}

int main(void)
{
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	next = (me + 1) % npes;
	of_sandia();
	of_open_mpi();
#ifdef __cplusplus
	complex_classes();
#endif
	shmem_finalize();
	return 0;
}
