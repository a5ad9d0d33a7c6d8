/* SPDX-License-Identifier: MIT */
/*
 * The one way to wait: spin, then yield, then sleep on a bell.
 *
 *	wait_begin(&waiter, &kind, call, bell, subject);
 *	while (!condition)
 *		wait_pause(&waiter);
 *	wait_end(&waiter);
 */
#ifndef SHMEMDEV_WAIT_H
#define SHMEMDEV_WAIT_H

#include "base/clock.h"
#include "profile/profile.h"
#include "shmemdev/resilience.h"

#define WAIT_SPINS 1000
#define WAIT_YIELD MSEC

struct wait_kind {
	enum shmemdev_wait_kind kind;
	uint64_t yield_for; /* before the first sleep; WAIT_YIELD as a rule */
	/* Fills in @object, @turn, @tag, @detail and @members, as far as they apply. */
	void (*describe)(const void *subject, struct shmemdev_status_wait *record);
	/* For waits on the PE's own bell: the symmetric offsets that matter. */
	void (*watch)(const void *subject, uint64_t *first, uint64_t *last);
};

struct waiter {
	unsigned int spins; /* left before the first yield */
	uint64_t began; /* 0 until then */
	const struct wait_kind *kind;
	const char *call;
	struct bell *bell; /* NULL for the PE's own */
	const void *subject;

	/* Set from the first yield on */
	uint32_t armed; /* the value to sleep on, or 0 if the bell must be armed first */
	uint64_t deadline;
	bool returns_errors; /* through wait_pause_until() */
	uint64_t counted, counted_to; /* time waited while not stopped, and up to when */
	uint64_t excused,
		all_alive; /* @counted at the last timeout, and when no death was pending */
	struct shmemdev_status_wait *record;
};

/* If not NULL: lets go of what the thread has held back, before it waits for long or polls. */
extern HIDDEN void (*wait_prelude)(void);

ALWAYS_INLINE void wait_prepare(void)
{
	void (*prelude)(void) = load_relaxed(&wait_prelude);

	if (unlikely(prelude))
		prelude();
}

void wait_slowly(struct waiter *waiter);

/* Shows the wait in the PE's status now, rather than at the first sleep. */
void wait_publish(struct waiter *waiter);
void wait_finish(struct waiter *waiter);

/* wait_pause() for a routine that can return an error. Returns 0, or that SHMEMX_ERR_ code. */
int wait_pause_until(struct waiter *waiter, uint64_t deadline);

/* Whether nothing tells which PEs the wait depends on, so that any death may have doomed it. */
static inline bool wait_is_blind(const struct waiter *waiter)
{
	return waiter->kind->kind == SHMEMDEV_WAIT_MEMORY ||
	       waiter->kind->kind == SHMEMDEV_WAIT_LOCK;
}

ALWAYS_INLINE void wait_begin(struct waiter *waiter, const struct wait_kind *kind, const char *call,
			      struct bell *bell, const void *subject)
{
	waiter->spins = self.spins;
	waiter->began = 0;
	waiter->record = NULL;
	waiter->kind = kind;
	waiter->call = call;
	waiter->bell = bell;
	waiter->subject = subject;
}

ALWAYS_INLINE void wait_pause(struct waiter *waiter)
{
	if (likely(waiter->spins)) {
		waiter->spins--;
		cpu_relax();
	} else {
		wait_slowly(waiter);
	}
}

/* Whether the next wait_pause() sleeps. */
static inline bool wait_will_sleep(const struct waiter *waiter)
{
	return waiter->began && waiter->armed;
}

ALWAYS_INLINE void wait_end(struct waiter *waiter)
{
	if (unlikely(waiter->began || waiter->record))
		wait_finish(waiter);
}

/* Notes a test that came out false. Threads may lose counts: only movement matters. */
ALWAYS_INLINE void wait_note_poll(void)
{
	__u64 *polls = &self.shared->status.polls;

	store_relaxed(polls, load_relaxed(polls) + 1);
	wait_prepare();
}

#endif
