/* SPDX-License-Identifier: MIT */
/*
 * How far apart the two PEs' cores are just now. In a virtual machine that can change fourfold from
 * one second to the next, so figures are compared only with those taken at the same distance. The
 * probe uses no library: BENCH_PROBE names an empty file, in which the two play ping-pong.
 */
#ifndef SHMEMPERF_PROBE_H
#define SHMEMPERF_PROBE_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PROBE_BYTES 4096
#define PROBE_BATCHES 5
#define PROBE_TRIPS 100

static long *probe_ball;

static void probe_open(int pes)
{
	const char *path = getenv("BENCH_PROBE");
	int fd;

	if (!path || pes != 2)
		return;
	fd = open(path, O_RDWR);
	if (fd >= 0 && !ftruncate(fd, PROBE_BYTES))
		probe_ball = mmap(NULL, PROBE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (!probe_ball || probe_ball == MAP_FAILED) {
		perror(path);
		exit(2);
	}
	close(fd);
}

/* Both PEs call it. Returns nanoseconds one way, or 0 with no file. */
static double probe(int pe)
{
	static long turn;
	double least = 0;

	for (int batch = 0; probe_ball && batch < PROBE_BATCHES; batch++) {
		struct timespec from, to;
		double ns;

		clock_gettime(CLOCK_MONOTONIC, &from);
		for (int trip = 0; trip < PROBE_TRIPS; trip++, turn += 2) {
			while (__atomic_load_n(probe_ball, __ATOMIC_ACQUIRE) != turn + pe)
				continue;
			__atomic_store_n(probe_ball, turn + pe + 1, __ATOMIC_RELEASE);
		}
		clock_gettime(CLOCK_MONOTONIC, &to);
		ns = 1e9 * (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_nsec - from.tv_nsec);
		least = batch && least < ns ? least : ns;
	}
	return least / (2 * PROBE_TRIPS);
}

/* Ends a figure's line, with the probes from before and after it if there were any. */
static void probe_end_line(double before, double after)
{
	if (before > 0)
		printf(" %.0f %.0f", before, after);
	putchar('\n');
}

#endif
