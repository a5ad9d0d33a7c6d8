// SPDX-License-Identifier: MIT
/*
 * Figures for OpenSHMEM on one host. It uses only the 1.4 API, so it builds against any
 * implementation; with -DLIMIT, limit.h takes the library's place.
 *
 * On 2 PEs it measures everything, and on more only the barrier. Arguments select figures by the
 * start of their names. Each line is "name value unit", the median over batches of about 0.2 ms.
 * Every figure checks what it moved, and a failed check ends the job with status 1. Buffers are
 * reused, so sizes that fit are hot in the cache. It needs 140 MiB of heap.
 */
#ifdef LIMIT
#include "limit.h"
#else
#include <shmem.h>
#endif

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KI 1024L
#define MI (KI * KI)
#define ARENA (128 * MI) /* on each PE: two make the table for random updates */
#define WORDS (ARENA / 8)
#define BATCH 2e-4 /* seconds: the shortest batch worth timing */
#define BUDGET 0.1 /* seconds for each figure */
#define MIN_SAMPLES 5
#define MAX_SAMPLES 512

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

enum who {
	PE0,
	ALL,
};

/* Symmetric, and each on a cache line of its own. */
struct control {
	_Alignas(128) long next;
	_Alignas(128) long word;
	_Alignas(128) long lock;
	_Alignas(128) uint64_t digest;
	_Alignas(128) double in[2];
	_Alignas(128) double out[2];
	_Alignas(128) long psync[2][SHMEM_SYNC_SIZE];
};

static struct control *sym;
#ifndef LIMIT
static _Alignas(4096) long static_page[512];
#endif
static char *arena; /* symmetric */
static char *local; /* private */
static int me, npes;
static char **filters;
static const char *figure = "start-up";
static bool measured;

/* The state of the running figure. */
static size_t size; /* of its operand */
static long done; /* operations that it has completed on this PE */
static long *slot; /* the word that it addresses */
static uint64_t rng, issued;

static _Noreturn void fail(const char *condition, int line)
{
	fprintf(stderr, "shmemperf: PE %d: %s: check failed at line %d: %s\n", me, figure, line,
		condition);
	shmem_global_exit(1);
	exit(1);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* Says whether a figure was asked for, and if so resets the state. */
static bool begin(const char *name, size_t operand_size)
{
	bool wanted = !*filters;

	for (char **filter = filters; *filter; filter++)
		wanted |= !strncmp(name, *filter, strlen(*filter));
	if (!wanted)
		return false;
	shmem_barrier_all();
	figure = name;
	measured = true;
	size = operand_size;
	done = 0;
	slot = &sym->word;
	*slot = 0;
	return true;
}

/* Runs @op in batches that PE 0 sizes and ends. Returns, on PE 0, seconds for one operation. */
static double measure(void (*op)(long first, long end), enum who who)
{
	double samples[MAX_SAMPLES] = { 0 }, start = now();
	int count = 0;

	for (long n = 1; n; n = sym->next) {
		double before, after;

		shmem_barrier_all();
		before = now();
		if (who == ALL || me == 0)
			op(done, done + n);
		after = now();
		done += n;
		if (me == 0) {
			bool late = after - start > BUDGET;

			if (after - before < BATCH && !late) {
				n *= 2;
				count = 0; /* the earlier samples were cold or preempted */
			} else {
				samples[count++] = (after - before) / (double)n;
			}
			if ((late && count >= MIN_SAMPLES) || count == MAX_SAMPLES)
				n = 0;
			for (int pe = 0; pe < npes; pe++)
				shmem_long_p(&sym->next, n, pe);
		}
		shmem_barrier_all();
	}
	qsort(samples, count, sizeof(*samples), by_value);
	return samples[count / 2];
}

static void print_time(double seconds)
{
	if (me == 0)
		printf("%s %.1f ns\n", figure, seconds * 1e9);
	fflush(stdout);
}

/* A word has a latency; anything larger has a rate. */
static void print_copy(double seconds)
{
	if (size <= 8)
		print_time(seconds);
	else if (me == 0)
		printf("%s %.2f GB/s\n", figure, (double)size / seconds / 1e9);
	fflush(stdout);
}

static void fill(char *buffer, size_t bytes, uint64_t seed)
{
	for (size_t i = 0; i < bytes / 8; i++)
		((uint64_t *)buffer)[i] = (seed << 32) + i;
}

static bool holds(const char *buffer, size_t bytes, uint64_t seed)
{
	for (size_t i = 0; i < bytes / 8; i++)
		if (((const uint64_t *)buffer)[i] != (seed << 32) + i)
			return false;
	return true;
}

/* Collectives that follow each other alternate their buffers. */
static inline char *dest(long i)
{
	return arena + (16 + 16 * (i & 1)) * MI;
}

static inline char *work(long i)
{
	return arena + (48 + 16 * (i & 1)) * MI;
}

static inline long *psync(long i)
{
	return sym->psync[i & 1];
}

/* The timed loops. Operations are numbered across batches. */

static void op_p(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_long_p(slot, i + 1, 1);
		shmem_quiet();
	}
}

static void op_g(long first, long end)
{
	for (long i = first; i < end; i++)
		CHECK(shmem_long_g(slot, 1) == 42);
}

static void op_put(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_putmem(arena, local, size, 1);
		shmem_quiet();
	}
}

static void op_get(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_getmem(local, arena, size, 1);
}

static void op_pingpong(long first, long end)
{
	for (long i = first; i < end; i++) {
		if (me == 0)
			shmem_long_p(slot, i + 1, 1);
		shmem_long_wait_until(slot, SHMEM_CMP_EQ, i + 1);
		if (me == 1)
			shmem_long_p(slot, i + 1, 0);
	}
}

static void op_fetch_add(long first, long end)
{
	for (long i = first; i < end; i++)
		CHECK(shmem_long_atomic_fetch_add(slot, 1, 1) == i);
}

static void op_compare_swap(long first, long end)
{
	for (long i = first; i < end; i++)
		CHECK(shmem_long_atomic_compare_swap(slot, i, i + 1, 1) == i);
}

static void op_lock(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_set_lock(&sym->lock);
		shmem_long_p(slot, shmem_long_g(slot, 0) + 1, 0);
		shmem_clear_lock(&sym->lock);
	}
	shmem_barrier_all();
}

static void op_gups(long first, long end)
{
	for (long i = first; i < end; i++) {
		rng = rng * 6364136223846793005U + 1442695040888963407U;
		issued ^= rng;
		shmem_uint64_atomic_xor((uint64_t *)arena + (rng >> 32) % WORDS, rng,
					(int)(rng >> 63));
	}
	shmem_quiet();
}

static void op_sum_double(long first, long end)
{
	for (long i = first; i < end; i++) {
		sym->in[i & 1] = (double)(i + me);
		shmem_double_sum_to_all(&sym->out[i & 1], &sym->in[i & 1], 1, 0, 0, 2,
					(double *)work(i), psync(i));
		CHECK(sym->out[i & 1] == (double)(2 * i + 1));
	}
}

static void op_sum_float(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_float_sum_to_all((float *)dest(i), (float *)arena, (int)size, 0, 0, 2,
				       (float *)work(i), psync(i));
}

static void op_broadcast(long first, long end)
{
	for (long i = first; i < end; i++) {
		shmem_broadcast64(dest(0), arena, size / 8, 0, 0, 0, 2, psync(i));
		shmem_barrier_all(); /* or the root would run ahead */
	}
}

static void op_fcollect(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_fcollect64(dest(i), arena, size / 8, 0, 0, 2, psync(i));
}

static void op_alltoall(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_alltoall64(dest(i), arena, size / 8, 0, 0, 2, psync(i));
}

static void op_malloc(long first, long end)
{
	for (long i = first; i < end; i++) {
		void *block = shmem_malloc(size);

		CHECK(block);
		shmem_free(block);
	}
}

static void op_barrier(long first, long end)
{
	for (long i = first; i < end; i++)
		shmem_barrier_all();
}

static void copies(const char *put, const char *get, size_t bytes)
{
	static uint64_t round;

	round++;
	if (begin(put, bytes)) {
		fill(local, size, 10 + round);
		print_copy(measure(op_put, PE0));
		CHECK(me == 0 || holds(arena, size, 10 + round));
	}
	if (begin(get, bytes)) {
		fill(arena, size, (me ? 30 : 20) + round);
		print_copy(measure(op_get, PE0));
		CHECK(me == 1 || holds(local, size, 30 + round));
	}
}

static void point_to_point(void)
{
	if (begin("p_quiet", 8)) {
		print_time(measure(op_p, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("p_static", 8)) {
		slot = static_page;
		print_time(measure(op_p, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("g_8", 8)) {
		*slot = 42L * me;
		print_time(measure(op_g, PE0));
	}
	copies("put_8", "get_8", 8);
	copies("put_4K", "get_4K", 4 * KI);
	copies("put_64K", "get_64K", 64 * KI);
	copies("put_1M", "get_1M", MI);
	copies("put_64M", "get_64M", 64 * MI);
	if (begin("pingpong", 8))
		print_time(measure(op_pingpong, ALL) / 2); /* one way */
}

/* The time for one update on one PE, while both update. */
static void random_updates(void)
{
	uint64_t table = 0;

	memset(arena, 0, ARENA);
	shmem_barrier_all();
	for (long i = 0; i < WORDS; i += 512) /* take the page faults first */
		shmem_uint64_p((uint64_t *)arena + i, 0, 1 - me);
	rng = (uint64_t)me + 1;
	print_time(measure(op_gups, ALL));

	/* All tables together must xor to all updates together. */
	for (long i = 0; i < WORDS; i++)
		table ^= ((uint64_t *)arena)[i];
	sym->digest = table ^ issued;
	shmem_barrier_all();
	CHECK(table != 0 && sym->digest == shmem_uint64_g(&sym->digest, 1 - me));
}

static void atomics(void)
{
	if (begin("fetch_add", 8)) {
		print_time(measure(op_fetch_add, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("compare_swap", 8)) {
		print_time(measure(op_compare_swap, PE0));
		CHECK(me == 0 || *slot == done);
	}
	if (begin("lock", 8)) {
		print_time(measure(op_lock, ALL) / 2); /* one hand-over */
		CHECK(me == 1 || *slot == 2 * done);
	}
	if (begin("gups", 8))
		random_updates();
}

static void sum_floats(const char *name, size_t count)
{
	if (!begin(name, count))
		return;
	for (size_t i = 0; i < count; i++)
		((float *)arena)[i] = (float)(i + (size_t)me);
	memset(dest(0), 0, count * sizeof(float));
	print_time(measure(op_sum_float, ALL));
	for (size_t i = 0; i < count; i++)
		CHECK(((float *)dest(0))[i] == (float)(2 * i + 1));
}

static void collectives(void)
{
	if (begin("sum_1_double", 1))
		print_time(measure(op_sum_double, ALL));
	sum_floats("sum_1K_float", KI);
	sum_floats("sum_1M_float", MI);
	if (begin("broadcast_1M", MI)) {
		fill(arena, size, 40 + me);
		print_time(measure(op_broadcast, ALL));
		CHECK(me == 0 || holds(dest(0), size, 40));
	}
	if (begin("fcollect_64K", 64 * KI)) {
		fill(arena, size, 50 + me);
		print_time(measure(op_fcollect, ALL));
		CHECK(holds(dest(0), size, 50) && holds(dest(0) + size, size, 51));
	}
	if (begin("alltoall_64K", 64 * KI)) { /* that much to each PE */
		fill(arena, size, 60 + 2 * me);
		fill(arena + size, size, 61 + 2 * me);
		print_time(measure(op_alltoall, ALL));
		CHECK(holds(dest(0), size, 60 + me) && holds(dest(0) + size, size, 62 + me));
	}
	if (begin("malloc_free", 4 * KI))
		print_time(measure(op_malloc, ALL));
}

static void barrier(void)
{
	static char name[32];

	snprintf(name, sizeof(name), "barrier_%dpe", npes);
	if (!begin(name, 0))
		return;
	print_time(measure(op_barrier, ALL));
	shmem_long_atomic_inc(slot, 0);
	shmem_barrier_all();
	CHECK(me != 0 || *slot == npes);
}

static void run_figures(void)
{
	sym = shmem_align(128, sizeof(*sym));
	CHECK(sym);
	memset(sym, 0, sizeof(*sym));
	for (int i = 0; i < SHMEM_SYNC_SIZE; i++) {
		sym->psync[0][i] = SHMEM_SYNC_VALUE;
		sym->psync[1][i] = SHMEM_SYNC_VALUE;
	}
	if (npes == 2) {
		arena = shmem_align(4096, ARENA);
		local = aligned_alloc(4096, 64 * MI);
		CHECK(arena && local);
		point_to_point();
		atomics();
		collectives();
	}
	barrier();
}

int main(int argc, char **argv)
{
	(void)argc;
	shmem_init();
	me = shmem_my_pe();
	npes = shmem_n_pes();
	filters = argv + 1;
	if (npes >= 2)
		run_figures();
	if (!measured && me == 0)
		fprintf(stderr,
			"shmemperf: %s\nUsage: oshrun -n 2 shmemperf [START OF A NAME]...\n",
			npes < 2 ? "needs at least 2 PEs" : "no figure has such a name");
	shmem_finalize();
	return measured ? 0 : 2;
}
