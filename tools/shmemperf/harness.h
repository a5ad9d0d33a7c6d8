/* SPDX-License-Identifier: MIT */
/*
 * How shmemperf chooses, times and prints a figure. The program is one translation unit, so that
 * any implementation's compiler builds it in one command, and limit.h can keep its state static.
 */
#ifndef SHMEMPERF_HARNESS_H
#define SHMEMPERF_HARNESS_H

#ifdef LIMIT
#include "limit.h"
#else
#include <shmem.h>
#endif

/* Teams and sessions are measured where the implementation has them. */
#define HAS_VERSION(minor) (SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION >= 100 + (minor))

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probe.h"

#define KI 1024L
#define MI (KI * KI)
#define ARENA (128 * MI) /* on each PE: two make the table for random updates */
#define WORDS (ARENA / 8)
#define BATCH 2e-4 /* seconds: the shortest batch worth timing */
#define BUDGET 0.06 /* seconds for each figure */
#define MIN_SAMPLES 5
#define MAX_SAMPLES 512
#define MOST_THREADS 256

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
static int printed; /* figures */
static bool measured, json;

/* The state of the running figure. */
static size_t size; /* of its operand */
static double probed[2]; /* before and after its measurement */
static long done; /* operations that it has completed on this PE */
static long *slot; /* the word that it addresses */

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

static bool is_wanted(const char *name)
{
	bool wanted = !*filters;

	for (char **filter = filters; *filter; filter++)
		wanted |= !strncmp(name, *filter, strlen(*filter));
	return wanted;
}

/* Says whether a figure was asked for, and if so resets the state. */
static bool begin(const char *name, size_t operand_size)
{
	if (!is_wanted(name))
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
	double samples[MAX_SAMPLES] = { 0 }, start;
	int count = 0;

	probed[0] = probe(me);
	start = now();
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
	probed[1] = probe(me);
	qsort(samples, count, sizeof(*samples), by_value);
	return samples[count / 2];
}

static void print(double value, const char *unit)
{
	if (me == 0 && json)
		printf("%s\n  { \"name\": \"%s\", \"value\": %.2f, \"unit\": \"%s\" }",
		       printed++ ? "," : "", figure, value, unit);
	if (me == 0 && !json) {
		printf("%s %.2f %s", figure, value, unit);
		probe_end_line(probed[0], probed[1]);
	}
	fflush(stdout);
}

static void print_time(double seconds)
{
	print(seconds * 1e9, "ns");
}

/* A word has a latency; anything larger has a rate. */
static void print_copy(double seconds)
{
	if (size <= 8)
		print_time(seconds);
	else
		print((double)size / seconds / 1e9, "GB/s");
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

#endif
