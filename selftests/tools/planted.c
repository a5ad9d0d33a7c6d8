// SPDX-License-Identifier: MIT
/* Jobs with one planted cause of lost time or memory. Most sleep, and so need no idle machine. */
#include <shmemx.h>
#include <time.h>
#include <unistd.h>

#include "../lib/job_cases.h"
#include "outside.h"

#define STEP_US 100000
#define FLOOD 1000000
#define FUNCTION static __attribute__((noinline))

static long word, lock;

static void compute(long microseconds)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
	       microseconds);
}

/* Even steps, each of so many microseconds on a CPU */
static void steps(const char *length)
{
	long each = strtol(length, NULL, 10);

	for (long done = 0; done < 20000; done += each) {
		compute(each);
		shmem_barrier_all();
	}
}

/* The PE with the number @slow, if there is one, takes five times as long as the others. */
static void sleeps(const char *slow)
{
	for (int step = 0; step < 2; step++) {
		usleep(me == strtol(slow, NULL, 10) ? 5 * STEP_US / 2 : STEP_US / 2);
		shmem_barrier_all();
	}
	KEEP_FRAME();
}

static void healthy(const char *unused)
{
	(void)unused;
	usleep(3 * STEP_US);
	shmem_long_p(&word, 1, 0);
	shmem_barrier_all();
}

static void turns(const char *unused)
{
	(void)unused;
	for (int pe = 0; pe < shmem_n_pes(); pe++) {
		usleep(me == pe ? STEP_US : 0);
		shmem_barrier_all();
	}
}

static void locked(const char *unused)
{
	(void)unused;
	for (int i = 0; i < 2; i++) {
		shmem_set_lock(&lock);
		usleep(STEP_US / 2);
		shmem_clear_lock(&lock);
	}
	KEEP_FRAME();
}

/* Each PE waits for what never comes, so no PE is to blame. */
static void in_vain(const char *unused)
{
	(void)unused;
	CHECK(shmemx_long_wait_until_timed(&word, SHMEM_CMP_EQ, 1, shmemx_deadline(0.3)) ==
	      SHMEMX_ERR_TIMEOUT);
}

/* PE 0 alone floods, so the others wait for it. */
static void small_puts(const char *unused)
{
	(void)unused;
	for (long i = 0; me == 0 && i < 4 * FLOOD; i++)
		shmem_long_p(&word, i, 0);
}

FUNCTION void send_often(void)
{
	for (long i = 0; i < 2 * FLOOD; i++)
		outside_store(&word, i, me);
}

FUNCTION void send_seldom(void)
{
	for (long i = 0; i < FLOOD / 10; i++)
		outside_store(&word, i, me);
}

static void wrapped(const char *unused)
{
	(void)unused;
	send_seldom();
	send_often();
	KEEP_FRAME();
}

#define FOUR_TIMES(call) ((call), (call), (call), (call))

FUNCTION void make_mesh(void)
{
	/* Sixteen calls, on one line */
	FOUR_TIMES(FOUR_TIMES(outside_allocate(8)));
	KEEP_FRAME();
}

FUNCTION void make_fields(void)
{
	outside_allocate(1000);
	outside_allocate_inline(500);
	KEEP_FRAME();
}

static void leaks(const char *unused)
{
	(void)unused;
	make_mesh();
	make_fields();
	KEEP_FRAME();
}

static void leaks_again(const char *unused)
{
	for (int i = 0; i < 3; i++) {
		leaks(unused);
		shmem_finalize();
		shmem_init();
	}
}

static void overrun(const char *unused)
{
	(void)unused;
	outside_store((long *)outside_allocate(8) + 1, 1, 0);
	KEEP_FRAME();
}

/* Three phases with pauses between. Each puts as many bytes as its number, for a trace to tell. */
static void phases(const char *pause)
{
	static const char *const labels[] = { "read", "solve", "write" };
	static char bytes[4];

	for (size_t phase = 0; phase < 3; phase++) {
		shmemx_region_begin(labels[phase]);
		shmemx_region_begin("inner");
		shmem_putmem(bytes, "abc", phase + 1, me);
		shmemx_region_end();
		shmemx_region_end();
		shmemx_region_begin("pause");
		usleep(phase < 2 ? 1000 * strtoul(pause, NULL, 10) : 0);
		shmemx_region_end();
	}
}

/* For the suite, which can tell by it that other programs have disturbed the job */
static void print_run_delay(void)
{
	FILE *file = fopen("/proc/self/schedstat", "re");
	char text[80];

	if (file && fgets(text, sizeof(text), file) && strchr(text, ' '))
		printf("%llu ms with no CPU\n", strtoull(strchr(text, ' '), NULL, 10) / 1000000);
	if (file)
		fclose(file);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { { "steps", steps },
						  { "sleeps", sleeps },
						  { "healthy", healthy },
						  { "turns", turns },
						  { "locked", locked },
						  { "in-vain", in_vain },
						  { "small-puts", small_puts },
						  { "wrapped", wrapped },
						  { "leaks", leaks },
						  { "leaks-again", leaks_again },
						  { "overrun", overrun },
						  { "phases", phases },
						  { 0 } };

	atexit(print_run_delay);
	return run_job_case(cases, argc, argv);
}
