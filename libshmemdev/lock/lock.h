/* SPDX-License-Identifier: MIT */
/* First-come, first-served locks on a symmetric long. Those that return int can give JOB_FAILED. */
#ifndef SHMEMDEV_LOCK_LOCK_H
#define SHMEMDEV_LOCK_LOCK_H

#include "progress/wait.h"

#define LOCK_BUSY (-1)

/* One call on a lock. It is also the subject of that call's waits. */
struct claim {
	struct job *job;
	const char *call;
	long *lock;
	uint64_t *word; /* PE 0's copy */
	uint64_t offset; /* the lock's, in symmetric memory */
	uint32_t ticket; /* for the hang report: the lower is served first */
};

struct lock_ops {
	/* With no @deadline, the caller cannot be told of a timeout or a death. */
	int (*acquire)(struct claim *claim, const uint64_t *deadline);
	int (*try)(struct claim *claim); /* 0 or LOCK_BUSY */
	int (*release)(struct claim *claim);
	/* If not NULL: ends a recovery. A barrier follows before any PE uses a lock. */
	int (*restore)(struct job *job, const char *call);
};

/* For a job on one host and for one on several; and the same for a job that outlives its PEs */
extern const struct lock_ops ticket_locks, queue_locks, robust_locks, polled_locks;

/* These do what the operations do, on the job's kind of lock. */
int lock_acquire(struct job *job, const char *call, long *lock);
int lock_acquire_until(struct job *job, const char *call, long *lock, uint64_t deadline);
int lock_try(struct job *job, const char *call, long *lock);
int lock_release(struct job *job, const char *call, long *lock);

/* Drops our abandoned tickets for the locks in a range that has been freed. */
void tickets_forget(struct job *job, uint64_t offset, uint64_t bytes);
void tickets_close(struct job *job);
void holds_close(struct job *job);

/* Sequentially consistent, against the owner's last look at the lock. */
ALWAYS_INLINE bool tickets_are_abandoned(const struct job *job)
{
	return unlikely(load_ordered(&job->file.head->abandoned));
}

/* What follows is for the kinds of lock. */

extern const struct wait_kind lock_wait_kind;
void lock_describe(const void *claim, struct shmemdev_status_wait *record);
COLD int lock_fail_not_held(const struct claim *claim);

COLD int lock_check_held(const struct claim *claim, bool held);
void lock_forget_held(struct job *job);

/* In checked mode, it is an error to release a lock that was not noted as held. */
ALWAYS_INLINE int lock_note_held(const struct claim *claim, bool held)
{
	return unlikely(claim->job->checked) ? lock_check_held(claim, held) : 0;
}

/* For a lock that is not the job's kind: the same, and shows its holder in the hang report. */
int lock_record(const struct claim *claim, bool held);

static inline int lock_pause(struct waiter *waiter, const uint64_t *deadline)
{
	return deadline ? wait_pause_until(waiter, *deadline) : wait_pause(waiter);
}

ALWAYS_INLINE struct bell *lock_bell(const struct job *job, uint32_t number)
{
	return &job->file.head->lock_bells[number % JOBFILE_LOCK_BELLS];
}

#endif
