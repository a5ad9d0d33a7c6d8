// SPDX-License-Identifier: MIT
/*
 * What the descriptor engine gains and costs. PE 0 puts to PE 1, on 2 PEs.
 *
 *   offload spare   with a CPU left for the engine, while PE 1 sleeps
 *   offload busy    while PE 1 computes on the only other CPU
 *   offload sweep   as spare, by size: the figures behind the default threshold
 */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KIB 1024UL
#define MIB (KIB * KIB)
#define LARGE (16 * MIB)
#define CHUNK (256 * KIB)
#define SAMPLES 41

static char *source, *dest;
static long finished;

static double now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return 1e6 * (double)t.tv_sec + 1e-3 * (double)t.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double *samples)
{
	qsort(samples, SAMPLES, sizeof(*samples), by_value);
	return samples[SAMPLES / 2];
}

/* A fixed amount of work, not of time, so that a stolen CPU shows. Returns what it took. */
static double compute(long steps)
{
	double began = now();
	unsigned long x = 1;

	for (long i = 0; i < steps; i++) {
		x = x * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(x));
	}
	return now() - began;
}

/* Every timed put carries a new stamp in its last byte, which must have arrived. */
static void check_and_restamp(size_t size)
{
	if (shmem_char_g(dest + size - 1, 1) != source[size - 1]) {
		fprintf(stderr, "offload: a put was lost\n");
		shmem_global_exit(1);
	}
	source[size - 1]++;
}

static double blocking_put(size_t size)
{
	double began = now();

	shmem_putmem(dest, source, size, 1);
	shmem_quiet();
	began = now() - began;
	check_and_restamp(size);
	return began;
}

/* Returns the time to the end of the quiet. */
static double nonblocking_put(size_t size, long steps, double *issue)
{
	double began = now();

	shmem_putmem_nbi(dest, source, size, 1);
	*issue = now() - began;
	compute(steps);
	shmem_quiet();
	began = now() - began;
	check_and_restamp(size);
	return began;
}

struct figures {
	double blocking, issue, alone, work, together;
};

/* The kinds take turns. @work lasts as long as a blocking put. */
static struct figures measure(size_t size)
{
	double blocking[SAMPLES], issue[SAMPLES], alone[SAMPLES], work[SAMPLES], together[SAMPLES];
	long steps;

	for (int i = 0; i < SAMPLES; i++) {
		blocking[i] = blocking_put(size);
		work[i] = compute(100000);
	}
	steps = (long)(100000 * median(blocking) / median(work));
	for (int i = 0; i < SAMPLES; i++) {
		/* Each kind runs twice and the second counts, so that all find the caches alike. */
		blocking_put(size);
		blocking[i] = blocking_put(size);
		work[i] = compute(steps);
		nonblocking_put(size, steps, &issue[i]);
		alone[i] = nonblocking_put(size, 0, &together[i]);
		together[i] = nonblocking_put(size, steps, &(double){ 0 });
	}
	return (struct figures){ median(blocking), median(issue), median(alone), median(work),
				 median(together) };
}

/* The share of the transfer's time that the work hid. */
static double overlap(struct figures f)
{
	return 100 * (f.alone + f.work - f.together) / (f.alone < f.work ? f.alone : f.work);
}

static double urgent_put(shmem_ctx_t high)
{
	double began = now();

	shmem_ctx_putmem_nbi(high, dest + LARGE, source, 4 * CHUNK, 1);
	shmem_ctx_quiet(high);
	return now() - began;
}

static void priority(void)
{
	double alone[SAMPLES], behind[SAMPLES], chunk[SAMPLES], began, delay;
	shmem_ctx_t high;

	if (shmem_ctx_create(SHMEMX_CTX_HIGH_PRIORITY, &high))
		shmem_global_exit(1);
	for (int i = 0; i < SAMPLES; i++) {
		began = now();
		for (int queued = 0; queued < 16; queued++)
			shmem_putmem_nbi(dest, source, LARGE, 1);
		compute(100000 + 1000L * i);
		behind[i] = urgent_put(high);
		shmem_quiet();
		chunk[i] = (now() - began - behind[i]) * CHUNK / (16 * LARGE);
		alone[i] = urgent_put(high);
	}
	delay = median(behind) - median(alone);
	printf("high-priority 1 MiB behind 256 MiB:  %8.1f us more, %.2f chunks of %.1f us\n",
	       delay, delay / median(chunk), median(chunk));
}

static void with_spare_cpu(void)
{
	struct figures f = measure(LARGE);

	printf("blocking put of 16 MiB:              %8.1f us\n", f.blocking);
	printf("issuing it with put_nbi:             %8.1f us, %.2f%% of that\n", f.issue,
	       100 * f.issue / f.blocking);
	printf("overlap with as much computation:    %8.1f %%\n", overlap(f));
	priority();
}

static void with_busy_cpus(void)
{
	struct figures f = measure(LARGE);

	printf("both cores busy, put_nbi + quiet:    %8.1f us, %.3f times the blocking put\n",
	       f.alone, f.alone / f.blocking);
}

static void sweep(void)
{
	printf("%8s %12s %10s %22s %22s\n", "KiB", "blocking us", "issue us",
	       "nbi+quiet / blocking", "with work / blocking");
	for (size_t size = 16 * KIB; size <= 4 * MIB; size *= 2) {
		struct figures f = measure(size);

		printf("%8zu %12.1f %10.1f %22.2f %22.2f\n", size / KIB, f.blocking, f.issue,
		       f.alone / f.blocking, f.together / (f.blocking + f.work));
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";
	void (*run)(void) = !strcmp(mode, "spare") ? with_spare_cpu :
			    !strcmp(mode, "busy")  ? with_busy_cpus :
			    !strcmp(mode, "sweep") ? sweep :
						     NULL;

	shmem_init();
	source = shmem_calloc(3, LARGE);
	if (!run || !source || shmem_n_pes() != 2) {
		fprintf(stderr, "Usage: oshrun -n 2 offload spare|busy|sweep\n");
		shmem_global_exit(2);
	}
	dest = source + LARGE;
	if (shmem_my_pe() == 0) {
		run();
		shmem_long_p(&finished, 1, 1);
	}
	while (shmem_my_pe() == 1 && run == with_busy_cpus &&
	       !shmem_long_test(&finished, SHMEM_CMP_EQ, 1))
		compute(10000);
	shmem_finalize();
	return 0;
}
