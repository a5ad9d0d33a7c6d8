// SPDX-License-Identifier: MIT
/*
 * Figures for two PEs on two hosts. It needs only the 1.4 API, and uses a session where there are
 * any. Arguments select figures by the start of their names. Each line is "name value unit", the
 * median over batches. Every figure checks what it moved.
 */
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORDS (1L << 17) /* 1 MiB */
#define BATCHES 9
#define SESSION_PUTS 4096

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

struct figure {
	const char *name;
	void (*run)(long i);
	void (*check)(long count);
	long batch; /* calls of @run, some milliseconds' worth */
	bool on_both;
	long operations, bytes; /* in each call: one of them is set */
};

static long *word, *source, *dest, *work, (*psync)[SHMEM_SYNC_SIZE];
static int me;

static void fail(const char *condition, int line)
{
	fprintf(stderr, "network: PE %d: check failed at line %d: %s\n", me, line, condition);
	shmem_global_exit(1);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void p_quiet(long i)
{
	shmem_long_p(word, i + 1, 1);
	shmem_quiet();
}

static void g(long i)
{
	CHECK(shmem_long_g(&source[i], 1) == i + 1);
}

static void fetch_add(long i)
{
	CHECK(shmem_long_atomic_fetch_add(word, 1, 1) == i);
}

static void pingpong(long i)
{
	if (me == 0)
		shmem_long_p(word, i + 1, 1);
	shmem_long_wait_until(word, SHMEM_CMP_EQ, i + 1);
	if (me == 1)
		shmem_long_p(word, i + 1, 0);
}

static void barrier(long i)
{
	*word = i + 1;
	shmem_barrier_all();
}

static void sum_one(long i)
{
	shmem_long_sum_to_all(&dest[i & 1], &source[i], 1, 0, 0, 2, work + (i & 1) * WORDS,
			      psync[i & 1]);
	CHECK(dest[i & 1] == 2 * i + 1);
	*word = i + 1;
}

static void put_large(long i)
{
	(void)i;
	shmem_long_put(dest, source, WORDS, 1);
	shmem_quiet();
}

static void get_large(long i)
{
	(void)i;
	shmem_long_get(dest, source, WORDS, 1);
}

static void sum_large(long i)
{
	shmem_long_sum_to_all(dest, source, WORDS, 0, 0, 2, work + (i & 1) * WORDS, psync[i & 1]);
	shmem_barrier_all();
}

static void put_session(long i)
{
	(void)i;
#ifdef SHMEM_CTX_SESSION_BATCH
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
#endif
	for (long k = 0; k < SESSION_PUTS; k++)
		shmem_long_p(&dest[16 * k], k + 1, 1);
#ifdef SHMEM_CTX_SESSION_BATCH
	shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
#endif
	shmem_quiet();
}

static void check_count(long count)
{
	CHECK(me == 0 || *word == count);
}

static void check_put(long count)
{
	(void)count;
	for (long i = 0; me == 1 && i < WORDS; i++)
		CHECK(dest[i] == i);
}

static void check_get(long count)
{
	(void)count;
	for (long i = 0; me == 0 && i < WORDS; i++)
		CHECK(dest[i] == i + 1);
}

static void check_sum(long count)
{
	(void)count;
	for (long i = 0; i < WORDS; i++)
		CHECK(dest[i] == 2 * i + 1);
}

static void check_session(long count)
{
	(void)count;
	for (long k = 0; me == 1 && k < SESSION_PUTS; k++)
		CHECK(dest[16 * k] == k + 1);
}

static int by_value(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static void measure(const struct figure *figure)
{
	double samples[BATCHES], seconds;
	long done = 0;

	*word = 0;
	memset(dest, 0, WORDS * sizeof(*dest));
	for (int batch = 0; batch < BATCHES; batch++, done += figure->batch) {
		shmem_barrier_all();
		seconds = now();
		for (long i = 0; (me == 0 || figure->on_both) && i < figure->batch; i++)
			figure->run(done + i);
		samples[batch] = (now() - seconds) / (double)figure->batch;
	}
	shmem_barrier_all();
	if (figure->check)
		figure->check(done);
	qsort(samples, BATCHES, sizeof(*samples), by_value);
	seconds = samples[BATCHES / 2];
	if (me == 0 && figure->bytes)
		printf("%s %.3f GB/s\n", figure->name, (double)figure->bytes / seconds / 1e9);
	else if (me == 0)
		printf("%s %.1f ns\n", figure->name, seconds * 1e9 / (double)figure->operations);
	fflush(stdout);
	shmem_barrier_all();
}

static bool is_wanted(const char *name, char **filters)
{
	bool wanted = !*filters;

	for (; *filters; filters++)
		wanted |= !strncmp(name, *filters, strlen(*filters));
	return wanted;
}

int main(int argc, char **argv)
{
	static const struct figure figures[] = {
		{ "p_quiet", p_quiet, check_count, 500, false, 1, 0 },
		{ "g", g, NULL, 500, false, 1, 0 },
		{ "fetch_add", fetch_add, check_count, 500, false, 1, 0 },
		{ "pingpong", pingpong, check_count, 500, true, 1, 0 },
		{ "barrier", barrier, check_count, 500, true, 1, 0 },
		{ "sum_1", sum_one, check_count, 200, true, 1, 0 },
		{ "p_session", put_session, check_session, 1, false, SESSION_PUTS, 0 },
		{ "put_1M", put_large, check_put, 10, false, 0, WORDS * sizeof(long) },
		{ "get_1M", get_large, check_get, 10, false, 0, WORDS * sizeof(long) },
		{ "sum_1M", sum_large, check_sum, 4, true, 0, WORDS * sizeof(long) },
	};

	(void)argc;
	shmem_init();
	me = shmem_my_pe();
	word = shmem_malloc(sizeof(*word));
	source = shmem_malloc(WORDS * sizeof(*source));
	dest = shmem_malloc(WORDS * sizeof(*dest));
	work = shmem_malloc(2 * WORDS * sizeof(*work));
	psync = shmem_malloc(2 * sizeof(*psync));
	CHECK(shmem_n_pes() == 2 && word && source && dest && work && psync);
	CHECK(!shmem_ptr(word, !me));
	for (long i = 0; i < WORDS; i++)
		source[i] = i + me;
	for (int i = 0; i < 2 * SHMEM_SYNC_SIZE; i++)
		psync[i & 1][i / 2] = SHMEM_SYNC_VALUE;
	for (size_t i = 0; i < sizeof(figures) / sizeof(figures[0]); i++)
		if (is_wanted(figures[i].name, argv + 1))
			measure(&figures[i]);
	shmem_finalize();
	return 0;
}
