/* SPDX-License-Identifier: MIT */
/*
 * The one way to wait: spin, then yield, then sleep on a bell. A wait that sleeps shows in the hang
 * report, obeys the time limit, and ends when the job fails.
 *
 *	wait_begin(&waiter, job, &kind, call, bell, subject);
 *	while (!err && !condition)
 *		err = wait_pause(&waiter);
 *	wait_end(&waiter);
 */
#ifndef SHMEMDEV_PROGRESS_WAIT_H
#define SHMEMDEV_PROGRESS_WAIT_H

#include "profile/profile.h"

#define WAIT_YIELD MSEC

struct wait_kind {
	/* SHMEMDEV_WAIT_NONE for a library thread that waits for work, which is no hang */
	enum shmemdev_wait_kind kind;
	uint64_t yield_for; /* before the first sleep; WAIT_YIELD as a rule */
	/* Fills in @object, @turn, @tag, @detail and @members, as far as they apply. */
	void (*describe)(const void *subject, struct shmemdev_status_wait *record);
	/* For waits on the PE's own bell: the symmetric offsets that matter. */
	void (*watch)(const void *subject, uint64_t *first, uint64_t *last);
	bool polled; /* what ends it may ring no bell */
};

struct waiter {
	unsigned int spins; /* left before the first yield */
	uint64_t began; /* 0 until then */
	struct job *job;
	const struct wait_kind *kind;
	const char *call;
	struct bell *bell; /* NULL for the PE's own */
	const void *subject;
	struct shmemdev_status_wait *record;

	/* Set from the first yield on */
	uint32_t armed; /* the value to sleep on, or 0 if the bell must be armed first */
	uint64_t deadline;
	bool returns_errors; /* it pauses by wait_pause_until() */
	uint64_t counted, counted_to; /* time waited while not stopped, and up to when */
	/* @counted at the last timeout that the handler excused, and when no death was pending */
	uint64_t excused, all_alive;
};

#define describe_wait(record, ...) append((record)->detail, sizeof((record)->detail), __VA_ARGS__)

/* Set while any context batches, to the function that performs what is held back. */
extern HIDDEN void (*wait_flush)(void);

/* Precedes whatever may be a poll: it may be for the answer to an operation that is held back. */
ALWAYS_INLINE void wait_prepare(void)
{
	void (*flush)(void) = load_relaxed(&wait_flush);

	if (unlikely(flush))
		flush();
}

ALWAYS_INLINE void wait_begin(struct waiter *waiter, struct job *job, const struct wait_kind *kind,
			      const char *call, struct bell *bell, const void *subject)
{
	waiter->spins = load_relaxed(&job->spins);
	waiter->began = 0;
	waiter->record = NULL;
	waiter->job = job;
	waiter->kind = kind;
	waiter->call = call;
	waiter->bell = bell;
	waiter->subject = subject;
}

int wait_slowly(struct waiter *waiter);

/* Returns 0 or JOB_FAILED. */
ALWAYS_INLINE int wait_pause(struct waiter *waiter)
{
	if (unlikely(!waiter->spins))
		return wait_slowly(waiter);
	waiter->spins--;
	cpu_relax();
	return 0;
}

/* The same for a routine that can return SHMEMX_ERR_TIMEOUT and SHMEMX_ERR_PE_FAILED. */
int wait_pause_until(struct waiter *waiter, uint64_t deadline);

/* Whether the next pause sleeps. */
static inline bool wait_will_sleep(const struct waiter *waiter)
{
	return waiter->began && waiter->armed;
}

/* Shows the wait in the PE's status now, rather than at the first sleep. */
void wait_publish(struct waiter *waiter);
/* What the thread waits for has moved, so the time limit starts again. */
void wait_note_progress(struct waiter *waiter);
void wait_finish(struct waiter *waiter);

/* The waiter may pause again afterwards, and then starts anew. */
ALWAYS_INLINE void wait_end(struct waiter *waiter)
{
	if (unlikely(waiter->began || waiter->record))
		wait_finish(waiter);
}

/* Notes a test that came out false. Threads may lose counts: only movement matters. */
ALWAYS_INLINE void wait_note_poll(struct job *job)
{
	__u64 *polls = &job->shared->status.polls;

	store_relaxed(polls, load_relaxed(polls) + 1);
	wait_prepare();
}

/* A wait_kind's @watch, for waits on sync blocks and mailboxes */
void wait_watch_sync(const void *subject, uint64_t *first, uint64_t *last);

/* Once no thread waits any more */
void waits_close(struct job *job);

/* In overdue.c. The first is called between sleeps, and the second when the wait ends or moves. */
int overdue_check(struct waiter *waiter, uint64_t now);
void overdue_forget(struct waiter *waiter);

/* Whether nothing tells which PEs the wait depends on, so that any death may have doomed it. */
static inline bool wait_is_blind(const struct waiter *waiter)
{
	return waiter->kind->kind == SHMEMDEV_WAIT_MEMORY ||
	       waiter->kind->kind == SHMEMDEV_WAIT_LOCK;
}

#endif
