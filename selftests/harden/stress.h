/* SPDX-License-Identifier: MIT */
/* What the stress test's supervisor (stress.c) and its workers (stress_ops.c) share. */
#ifndef SELFTESTS_HARDEN_STRESS_H
#define SELFTESTS_HARDEN_STRESS_H

#include <stdatomic.h>

#include "../kmod/device.h"

#define MAX_OPERATIONS 40
#define NR_TOKENS 4
#define NR_PES 4
#define NR_KEYED_JOBS 64
/* Small enough to be reached */
#define MEMLOCK (8 * CHUNK)

struct tally {
	atomic_long tried, succeeded;
};

/* In memory that all the processes share */
struct board {
	struct tally operations[MAX_OPERATIONS], descriptors, region_copies;
	atomic_long total;
	/* How many calls fall around an unload depends on the machine, so they count for nothing. */
	struct tally around_unloads;
	/* The supervisor wants to unload the module. */
	atomic_bool let_go;
	atomic_int family;
	/* Each user's newest jobs and inboxes. Writers race, and a torn one is just a wrong token. */
	struct shmemdev_job_create jobs[3][NR_TOKENS];
	struct shmemdev_inbox_create inboxes[3][NR_TOKENS];
	/* Each PE's newest region, by the job's id. Some are stale, or another job's. */
	_Atomic uint64_t keys[NR_KEYED_JOBS][NR_PES];
};

struct operation {
	const char *name;
	/* Returns 0 or a negative errno. */
	int (*run)(void);
	unsigned int weight;
	/* Those that the ABI allows, whatever the other threads do */
	int errors[12];
};

static const uid_t users[] = { 0, ALICE, BOB };

extern struct board *board;
extern const struct operation operations[];
extern const size_t nr_operations;

static inline void count_apart(struct tally *tally, bool succeeded)
{
	tally->tried++;
	tally->succeeded += succeeded;
}

static inline void count(struct tally *tally, bool succeeded)
{
	count_apart(tally, succeeded);
	board->total++;
}

/* Runs operations as users[@user], on two threads, until it is killed. */
void __attribute__((noreturn)) work_as(unsigned int user, unsigned int seed);

#endif
