/* SPDX-License-Identifier: MIT */
/*
 * A simulated host, on which each PE runs the library's own code as a coroutine.
 *
 * Time passes only when a PE needs a cache line of a heap or a sync block: to read one that has changed
 * since it last did, or to write one of which another PE has a copy. Such a transfer takes one tick.
 * A PE makes one at a time, and a line serves one at a time. The data always comes from the line's
 * last writer, and never from a neighbour that happens to have a copy.
 */
#ifndef SELFTESTS_CORES_MACHINE_H
#define SELFTESTS_CORES_MACHINE_H

#include "coll/steps.h"

#define MOST_PES 256
#define LINE 64

struct counts {
	long path; /* ticks until the last PE is done */
	int writers; /* the most PEs that have written one line */
	/* Transfers of data between two caches, NUMA nodes and packages; but not of the tree's nodes */
	long crossings[LOCALITY_LEVELS];
};

/* Makes a team of @pes at @places, each with a heap of @heap_bytes. */
void machine_open(int pes, const struct locality *places, size_t heap_bytes);
void machine_close(void);
struct job *machine_job(int pe);
char *machine_heap(int pe);

typedef void describer(struct coll *coll, int pe, const void *arg);

/*
 * Each PE has just written its own heap, and now runs @repeats collectives. With @dice, PEs stall at
 * random, and some wait as if they had stopped spinning.
 */
struct counts machine_run(describer *describe, const void *arg, int repeats, uint64_t *dice);

#endif
