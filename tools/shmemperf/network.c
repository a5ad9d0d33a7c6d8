// SPDX-License-Identifier: MIT
/*
 * Figures for PEs on two hosts; those for two PEs are of the first and the last. It needs only the 1.4 API, and uses a session where there are
 * any. Arguments select figures by the start of their names. Each line is "name value unit", the
 * median over batches. Every figure checks what it moved. -DWITH_SHMEMX adds reductions that only
 * shmemdev has, and the float sum to compare them with.
 */
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_SHMEMX
#include <shmemx.h>
#endif

#define WORDS (1L << 17) /* 1 MiB */
#define BATCHES 9
/* On a slow link, a batch has no more calls than fit this many seconds. */
#define LONGEST_BATCH 0.02
#define SESSION_PUTS 4096

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

struct figure {
	const char *name;
	void (*run)(long i);
	void (*check)(long count);
	long batch; /* calls of @run, some milliseconds' worth */
	bool on_all;
	long operations, bytes; /* in each call: one of them is set */
};

static long *word, *batch, *source, *dest, *work, (*psync)[SHMEM_SYNC_SIZE];
static int me, npes, last;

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
	shmem_long_p(word, i + 1, last);
	shmem_quiet();
}

static void g(long i)
{
	CHECK(shmem_long_g(&source[i], last) == i + last);
}

static void fetch_add(long i)
{
	CHECK(shmem_long_atomic_fetch_add(word, 1, last) == i);
}

static void pingpong(long i)
{
	if (me == 0)
		shmem_long_p(word, i + 1, last);
	if (me == 0 || me == last)
		shmem_long_wait_until(word, SHMEM_CMP_EQ, i + 1);
	if (me == last)
		shmem_long_p(word, i + 1, 0);
}

static void barrier(long i)
{
	*word = i + 1;
	shmem_barrier_all();
}

static void sum_one(long i)
{
	shmem_long_sum_to_all(&dest[i & 1], &source[i], 1, 0, 0, npes, work + (i & 1) * WORDS,
			      psync[i & 1]);
	CHECK(dest[i & 1] == npes * i + npes * last / 2);
	*word = i + 1;
}

static void put_large(long i)
{
	(void)i;
	shmem_long_put(dest, source, WORDS, last);
	shmem_quiet();
}

static void get_large(long i)
{
	(void)i;
	shmem_long_get(dest, source, WORDS, last);
}

static void sum_large(long i)
{
	shmem_long_sum_to_all(dest, source, WORDS, 0, 0, npes, work + (i & 1) * WORDS,
			      psync[i & 1]);
	shmem_barrier_all();
}

#ifdef WITH_SHMEMX
/* The operands are in @work. Their sums are small whole numbers, which every type holds exactly. */
static float term(int pe, long i)
{
	return (float)((i + pe) % 7);
}

static void set_real(shmemx_type_t type, void *array, long i, float value)
{
	if (type == SHMEMX_TYPE_FLOAT)
		((float *)array)[i] = value;
	else if (type == SHMEMX_TYPE_HALF)
		((shmemx_half_t *)array)[i] = shmemx_half_from_float(value);
	else
		((shmemx_bfloat16_t *)array)[i] = shmemx_bfloat16_from_float(value);
}

static long reals_of(shmemx_type_t type)
{
	return WORDS * (type == SHMEMX_TYPE_FLOAT ? 2 : 4);
}

static void reduce_reals(long call, shmemx_type_t type, shmemx_op_t op)
{
	for (long i = 0; !call && i < reals_of(type); i++)
		set_real(type, work, i, term(me, i));
	shmemx_reduce(SHMEM_TEAM_WORLD, dest, work, (size_t)reals_of(type), type, op);
}

static void check_reals(shmemx_type_t type, shmemx_op_t op)
{
	for (long i = 0; i < reals_of(type); i++) {
		float sum = 0;

		for (int pe = 0; pe < npes; pe++)
			sum += term(pe, i);
		set_real(type, work, i, op == SHMEMX_OP_AVG ? sum / (float)npes : sum);
	}
	CHECK(!memcmp(dest, work, WORDS * sizeof(*dest)));
}

/* clang-format off */
#define EACH_REAL(X) \
	X(float_sum, FLOAT, SUM) X(float_avg, FLOAT, AVG) X(bf16_sum, BFLOAT16, SUM) \
	X(bf16_avg, BFLOAT16, AVG) X(half_sum, HALF, SUM) X(half_avg, HALF, AVG)
#define REAL_CALLS(name, type, op) \
	static void name(long i) { reduce_reals(i, SHMEMX_TYPE_##type, SHMEMX_OP_##op); } \
	static void check_##name(long count) \
	{ (void)count; check_reals(SHMEMX_TYPE_##type, SHMEMX_OP_##op); }
#define REAL_FIGURE(name, type, op) \
	{ #name "_1M", name, check_##name, 8, true, 0, WORDS * sizeof(long) },
/* clang-format on */

EACH_REAL(REAL_CALLS)
#else
#define EACH_REAL(X)
#endif

static void all_to_all(long i)
{
	shmem_alltoall64(dest, source, (size_t)(WORDS / npes), 0, 0, npes, psync[i & 1]);
	shmem_barrier_all();
}

static void put_session(long i)
{
	(void)i;
#ifdef SHMEM_CTX_SESSION_BATCH
	shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
#endif
	for (long k = 0; k < SESSION_PUTS; k++)
		shmem_long_p(&dest[16 * k], k + 1, last);
#ifdef SHMEM_CTX_SESSION_BATCH
	shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
#endif
	shmem_quiet();
}

static void check_count(long count)
{
	CHECK(me != last || *word == count);
}

static void check_put(long count)
{
	(void)count;
	for (long i = 0; me == last && i < WORDS; i++)
		CHECK(dest[i] == i);
}

static void check_get(long count)
{
	(void)count;
	for (long i = 0; me == 0 && i < WORDS; i++)
		CHECK(dest[i] == i + last);
}

static void check_sum(long count)
{
	(void)count;
	for (long i = 0; i < WORDS; i++)
		CHECK(dest[i] == npes * i + npes * last / 2);
}

static void check_all_to_all(long count)
{
	long block = WORDS / npes;

	(void)count;
	for (long i = 0; i < block * npes; i++)
		CHECK(dest[i] == me * block + i % block + i / block);
}

static void check_session(long count)
{
	(void)count;
	for (long k = 0; me == last && k < SESSION_PUTS; k++)
		CHECK(dest[16 * k] == k + 1);
}

static int by_value(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* Returns the seconds of one call. @done counts them. */
static double run_batch(const struct figure *figure, long calls, long *done)
{
	double began;

	shmem_barrier_all();
	began = now();
	for (long i = 0; (me == 0 || figure->on_all) && i < calls; i++)
		figure->run(*done + i);
	*done += calls;
	return (now() - began) / (double)calls;
}

static void measure(const struct figure *figure)
{
	double samples[BATCHES], seconds;
	long done = 0, calls;

	*word = 0;
	memset(dest, 0, WORDS * sizeof(*dest));
	run_batch(figure, 1, &done);
	calls = 1 + (long)(LONGEST_BATCH / run_batch(figure, 1 + figure->batch / 100, &done));
	for (int pe = 0; me == 0 && pe < npes; pe++)
		shmem_long_p(batch, calls < figure->batch ? calls : figure->batch, pe);
	shmem_barrier_all();
	for (int i = 0; i < BATCHES; i++)
		samples[i] = run_batch(figure, *batch, &done);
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
		{ "alltoall_1M", all_to_all, check_all_to_all, 4, true, 0, WORDS * sizeof(long) },
		EACH_REAL(REAL_FIGURE)
	};

	(void)argc;
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	last = npes - 1;
	batch = shmem_malloc(sizeof(*batch));
	word = shmem_malloc(sizeof(*word));
	source = shmem_malloc(WORDS * sizeof(*source));
	dest = shmem_malloc(WORDS * sizeof(*dest));
	work = shmem_malloc(2 * WORDS * sizeof(*work));
	psync = shmem_malloc(2 * sizeof(*psync));
	CHECK(npes > 1 && batch && word && source && dest && work && psync);
	CHECK(!shmem_ptr(word, last - me));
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
