// SPDX-License-Identifier: MIT
/*
 * The jobs that scale.sh measures.
 *
 *   scale memory      prints the KiB of memory that a PE takes: its share of pages, and page tables
 *   scale allocator   prints the time of a free and a malloc, by the number of live blocks
 *   scale victim      PE 1 prints the time in microseconds and is killed, while the others wait
 */
#include <shmem.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_BLOCKS 1000000
#define PAIRS 200000

static double microseconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return 1e6 * (double)time.tv_sec + 1e-3 * (double)time.tv_nsec;
}

static long read_kib(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	char line[256];
	long kib = 0;

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, key, strlen(key)))
			kib = strtol(line + strlen(key), NULL, 10);
	if (!file || fclose(file) || !kib)
		shmem_global_exit(1);
	return kib;
}

static void memory(void)
{
	static long ours, all;

	shmem_barrier_all();
	ours = read_kib("/proc/self/smaps_rollup", "Pss:") +
	       read_kib("/proc/self/status", "VmPTE:");
	shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &all, &ours, 1);
	if (shmem_my_pe() == 0)
		printf("%ld\n", all / shmem_n_pes());
}

static size_t dice(void)
{
	static unsigned long state;

	state = state * 6364136223846793005UL + 1442695040888963407UL;
	return state >> 33;
}

/* Replaces blocks among the first @among; returns the nanoseconds for one. */
static double churn(void **blocks, size_t among)
{
	double began = microseconds(CLOCK_MONOTONIC);

	for (int i = 0; i < PAIRS; i++) {
		void **block = &blocks[dice() % among];

		shmem_free(*block);
		*block = shmem_malloc(1 + dice() % 256);
		if (!*block)
			shmem_global_exit(1);
	}
	return 1e3 * (microseconds(CLOCK_MONOTONIC) - began) / PAIRS;
}

/* Blocks picked from all miss the cache more as they grow; a fixed set shows the algorithm alone. */
static void allocator(void)
{
	static void *blocks[MOST_BLOCKS];

	for (size_t live = 0, goal = MOST_BLOCKS / 100; goal <= MOST_BLOCKS; goal *= 10) {
		double fixed;

		while (live < goal)
			blocks[live++] = shmem_malloc(1 + dice() % 256);
		churn(blocks, 1000);
		fixed = churn(blocks, 1000);
		printf("%12zu %22.1f %18.1f\n", live, fixed, churn(blocks, live));
	}
}

static void victim(void)
{
	if (shmem_my_pe() != 1)
		return;
	usleep(20000);
	printf("%.0f\n", microseconds(CLOCK_REALTIME));
	fflush(stdout);
	raise(SIGKILL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";
	void (*run)(void) = !strcmp(mode, "memory")    ? memory :
			    !strcmp(mode, "allocator") ? allocator :
			    !strcmp(mode, "victim")    ? victim :
							 NULL;

	if (!run) {
		fprintf(stderr, "Usage: oshrun -n N scale memory|allocator|victim\n");
		return 2;
	}
	shmem_init();
	run();
	shmem_finalize();
	return 0;
}
