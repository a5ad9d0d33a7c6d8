// SPDX-License-Identifier: MIT
/* Operations that threads share. PE N has a group of N + 2 threads, so their parts differ. */
#include <pthread.h>
#include <shmemx.h>

#include "../lib/cases.h"

#define ROOM ((size_t)100000)
#define ROUNDS 40
#define MOST_THREADS 8

static int me, npes, nthreads;
static shmemx_thread_group_t group;
static void (*body)(int rank);
static const char *variant;
static unsigned char *heap, local[ROOM];
static uint64_t arrivals;

static void *run_thread(void *rank)
{
	body((int)(intptr_t)rank);
	return NULL;
}

static void in_threads(void (*function)(int rank))
{
	pthread_t threads[MOST_THREADS];

	body = function;
	for (int rank = 0; rank < nthreads; rank++)
		CHECK(!pthread_create(&threads[rank], NULL, run_thread, (void *)(intptr_t)rank));
	for (int rank = 0; rank < nthreads; rank++)
		CHECK(!pthread_join(threads[rank], NULL));
}

static void sync_everyone(int rank)
{
	shmemx_thread_group_sync(group, rank);
	if (rank == 0)
		shmem_barrier_all();
	shmemx_thread_group_sync(group, rank);
}

/* Short as often as long, so that some threads get nothing. */
static size_t random_count(uint64_t *state, size_t most)
{
	return test_random(state) % (test_random(state) % 2 ? most : 200);
}

static unsigned char pattern(size_t i, int round, int pe)
{
	return (unsigned char)((i + (size_t)(round * 7 + pe * 31)) % 255 + 1);
}

/* Exactly @bytes from @start on hold the pattern, and the rest is zero. */
static void expect(const unsigned char *buffer, size_t start, size_t bytes, int round, int pe)
{
	for (size_t i = 0; i < ROOM; i++)
		CHECK(buffer[i] == (i - start < bytes ? pattern(i - start, round, pe) : 0));
}

static void clear(unsigned char *buffer, int rank)
{
	shmemx_thread_group_sync(group, rank);
	if (rank == 0)
		memset(buffer, 0, ROOM);
}

static void transfer_randomly(int rank)
{
	int next = (me + 1) % npes, previous = (me + npes - 1) % npes;
	uint64_t state = test_seed();

	for (int round = 1; round <= ROUNDS; round++) {
		size_t start = test_random(&state) % 200, bytes = random_count(&state, ROOM - 200);

		/* Interleaved, so that each thread's part has bytes that the others wrote. */
		for (size_t i = (size_t)rank; i < bytes; i += (size_t)nthreads)
			local[i] = pattern(i, round, me);
		if (round % 2) {
			shmemx_putmem_signal_by_group(heap + start, local, bytes, &arrivals, 1,
						      SHMEM_SIGNAL_ADD, next, group, rank);
			CHECK(shmem_signal_wait_until(&arrivals, SHMEM_CMP_GT, round / 2) ==
			      (uint64_t)round / 2 + 1);
		} else {
			shmemx_uchar_put_by_group(heap + start, local, bytes, next, group, rank);
			sync_everyone(rank);
		}
		expect(heap, start, bytes, round, previous);
		clear(local, rank);
		shmemx_getmem_by_group(local + 3, heap + start, bytes, next, group, rank);
		expect(local, 3, bytes, round, me);
		sync_everyone(rank);
		clear(heap, rank);
		sync_everyone(rank);
	}
}

static void reduce_randomly(int rank)
{
	static double source[ROOM / 8], shared[ROOM / 8], plain[ROOM / 8];
	uint64_t state = test_seed();

	for (int round = 0; round < ROUNDS; round++) {
		size_t count = random_count(&state, ROOM / 8 - 1);
		double *from = round % 2 ? shared : source;

		for (size_t i = (size_t)rank; i <= count; i += (size_t)nthreads) {
			source[i] = 1.0 / (double)(i + (size_t)(me * 3 + round + 1));
			shared[i] = round % 2 || i == count ? source[i] : 0;
		}
		shmemx_thread_group_sync(group, rank);
		if (rank == 0)
			CHECK(!shmem_double_sum_reduce(SHMEM_TEAM_WORLD, plain, source, count));
		CHECK(!shmemx_double_sum_reduce_by_group(SHMEM_TEAM_WORLD, shared, from, count,
							 group, rank));
		for (size_t i = 0; i <= count; i++)
			CHECK(shared[i] == (i < count ? plain[i] : source[i]));
		shmemx_thread_group_sync(group, rank);
	}
	CHECK(shmemx_double_max_reduce_by_group(SHMEM_TEAM_INVALID, shared, source, 1, group,
						rank) == -1);
}

static void misbehave(int rank)
{
	if (!strcmp(variant, "rank"))
		shmemx_thread_group_sync(group, rank + 1);
	else if (!strcmp(variant, "twice"))
		shmemx_thread_group_sync(group, 0);
	else if (!strcmp(variant, "range"))
		shmemx_putmem_by_group(local + ROOM - 1, heap, GIB, 0, group, rank);
	else if (!strcmp(variant, "arguments"))
		shmemx_putmem_by_group(heap, local, 64 + (size_t)rank, 0, group, rank);
	else if (!strcmp(variant, "empty"))
		shmemx_thread_group_create(0);
	else if (rank == 0)
		shmemx_getmem_by_group(local, heap, 64, 0, group, rank);
	else if (!strcmp(variant, "call"))
		shmemx_thread_group_sync(group, rank);
}

static void transfers(const char *unused)
{
	(void)unused;
	in_threads(transfer_randomly);
}

static void reductions(const char *unused)
{
	(void)unused;
	in_threads(reduce_randomly);
}

static void misuse(const char *what)
{
	variant = what;
	in_threads(misbehave);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		{ "transfers", transfers },
		{ "reductions", reductions },
		{ "misuse", misuse },
		{ NULL, NULL },
	};
	int provided, status;

	CHECK(!shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided));
	me = shmem_my_pe();
	npes = shmem_n_pes();
	nthreads = me + 2;
	CHECK(nthreads <= MOST_THREADS);
	heap = shmem_calloc(ROOM, 1);
	group = shmemx_thread_group_create(nthreads);
	status = run_case(cases, argc, argv);
	shmemx_thread_group_destroy(group);
	shmem_finalize();
	return status;
}
