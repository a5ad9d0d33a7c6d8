/* SPDX-License-Identifier: MIT */
/*
 * Yielding is the quickest way to run a PE that shares our CPU, but beside a busy program it gives
 * that a whole time slice. A sleeper preempts it when woken, so there it is better to sleep.
 */
#ifndef SHMEMDEV_YIELD_H
#define SHMEMDEV_YIELD_H

#include "base/clock.h"
#include "base/compiler.h"

/* A yield that lasts longer has run something that does not yield back. */
#define YIELD_SLOW (500 * USEC)
/* This many quick ones in a row show that nothing of that kind is left. */
#define YIELD_STREAK 16
/* Finding out again then takes about this part of the time. */
#define YIELD_MOST_BACKOFF 64
#define YIELD_LONGEST_PAUSE (250 * MSEC)

struct yield_history {
	uint64_t paused_until;
	unsigned int streak, backoff;
};

static inline bool yield_pays(const struct yield_history *history, uint64_t now)
{
	return now >= history->paused_until;
}

/* One slow yield may be a PE that computes. Those that follow it each double the pause. */
static inline void yield_note(struct yield_history *history, uint64_t began, uint64_t ended)
{
	if (ended - began < YIELD_SLOW) {
		if (history->streak < YIELD_STREAK)
			history->streak++;
		else
			history->backoff = 0;
		return;
	}
	history->paused_until =
		ended + min_u64(size_mul(ended - began, history->backoff), YIELD_LONGEST_PAUSE);
	history->backoff = (unsigned int)min_u64(2 * history->backoff ?: 1, YIELD_MOST_BACKOFF);
	history->streak = 0;
}

#endif
