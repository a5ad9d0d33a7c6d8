/* SPDX-License-Identifier: MIT */
/*
 * Deaths in a job that outlives them. The launcher alone declares them, and numbers them, so all
 * PEs see one order. A death is "settled" once the PEs have agreed on it, in shmemx_shrink().
 */
#ifndef SHMEMDEV_DEATH_H
#define SHMEMDEV_DEATH_H

#include "job/self.h"

/* 0, or the death's number. Pairs with declare_death(); the PE's memory is then final. */
static inline uint32_t death_of(int pe)
{
	return load_acquire(&self.job.head->pe[pe].status.death);
}

static inline bool death_is_settled(int pe)
{
	return death_of(pe) - 1 < self.deaths;
}

static inline bool deaths_are_pending(void)
{
	return load_acquire(&self.job.head->status.deaths) > self.deaths;
}

/* The PE of death @number, or -1. */
static inline int death_victim(uint32_t number)
{
	for (int pe = 0; number && pe < self.npes; pe++)
		if (death_of(pe) == number)
			return pe;
	return -1;
}

/* Whether @pe will enter no collective any more: it is dead, or waits for us in a recovery. */
static inline bool pe_is_lost(int pe)
{
	return death_of(pe) ||
	       load_acquire(&self.job.head->pe[pe].rounds) > load_relaxed(&self.shared->rounds);
}

#endif
