/* SPDX-License-Identifier: MIT */
/* shmemperf's figure for threads: PE 0's put to PE 1 at once, each on a context of its own. */
#ifndef SHMEMPERF_THREADS_H
#define SHMEMPERF_THREADS_H

#include <pthread.h>

#include "harness.h"

#define THREAD_PUTS 2000000L

static void *put_many(void *word)
{
	shmem_ctx_t ctx;

	CHECK(!shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx));
	for (long i = 1; i <= THREAD_PUTS; i++) {
		shmem_ctx_long_p(ctx, word, i, 1);
		shmem_ctx_quiet(ctx);
	}
	shmem_ctx_destroy(ctx);
	return NULL;
}

static long *word_of_thread(int thread)
{
	return (long *)(arena + 4096L * thread);
}

static void threaded(int count)
{
	pthread_t threads[MOST_THREADS];
	static char name[32];
	double began;

	snprintf(name, sizeof(name), "p_quiet_%dthreads", count);
	if (!begin(name, 8))
		return;
	began = now();
	for (int i = 0; me == 0 && i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, put_many, word_of_thread(i)));
	for (int i = 0; me == 0 && i < count; i++)
		pthread_join(threads[i], NULL);
	print((double)(count * THREAD_PUTS) / (now() - began) / 1e6, "M/s");
	shmem_barrier_all();
	for (int i = 0; me == 1 && i < count; i++)
		CHECK(*word_of_thread(i) == THREAD_PUTS);
}

#endif
