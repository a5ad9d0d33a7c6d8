// SPDX-License-Identifier: MIT
/* What all kinds of lock share: checking the address, and showing the lock in the hang report. */
#include "lock/lock.h"

#include <search.h>

#include "mem/alloc_check.h"
#include "route/route.h"

void lock_describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct claim *claim = subject;

	record->object = claim->offset;
	record->turn = claim->ticket;
	describe_wait(record, " on %p", (const void *)claim->lock);
}

const struct wait_kind lock_wait_kind = { SHMEMDEV_WAIT_LOCK, WAIT_YIELD, lock_describe };

int lock_fail_not_held(const struct claim *claim)
{
	return job_fail(claim->job, claim->call, "the lock at %p is not set by this PE",
			(void *)claim->lock);
}

/* A ticket lock's word does not tell who holds the lock, so checked mode keeps the set of those that we do. */
static int by_address(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

int lock_check_held(const struct claim *claim, bool held)
{
	struct job *job = claim->job;
	bool done;

	pthread_mutex_lock(&job->lock);
	done = held ? tsearch(claim->lock, &job->held_locks, by_address) :
		      tdelete(claim->lock, &job->held_locks, by_address);
	pthread_mutex_unlock(&job->lock);
	if (done)
		return 0;
	return held ? job_fail(job, claim->call, "out of private memory for the record of a lock") :
		      lock_fail_not_held(claim);
}

static void keep(void *lock)
{
	(void)lock;
}

void lock_forget_held(struct job *job)
{
	tdestroy(job->held_locks, keep);
	job->held_locks = NULL;
}

static NOINLINE int begin_slowly(struct claim *claim, bool completes)
{
	wait_prepare();
	if (completes && route_complete(claim->call, claim->job->ctx))
		return JOB_FAILED;
	claim->word = (uint64_t *)peer_check(claim->job, claim->call, 0, claim->lock, sizeof(long),
					     WRITING);
	claim->offset = symmetric_offset(claim->job, claim->lock, sizeof(long));
	if (!claim->word)
		return JOB_FAILED;
	return claim->job->checked ?
		       alloc_check_word(claim->job, claim->call, claim->lock, sizeof(long)) :
		       0;
}

/* While the direct path is open, the default context has nothing to complete. */
ALWAYS_INLINE int begin(struct claim *claim, struct job *job, const char *call, long *lock,
			bool completes)
{
	const struct peer *first = job->ctx->peers;

	claim->job = job;
	claim->call = call;
	claim->lock = lock;
	if (likely(load_acquire(&job->ctx->direct[READING]))) {
		for (int number = 0; number < DIRECT_SEGMENTS; number++) {
			size_t within = (uintptr_t)lock - (uintptr_t)first->direct[number].start;

			if (within < first->direct[number].limit) {
				claim->word = (uint64_t *)(first->direct[number].base + within);
				claim->offset = OFFSET_OF_SEGMENT(number) + within;
				return 0;
			}
		}
	}
	return begin_slowly(claim, completes);
}

/* Where the hang report finds who holds the lock. If two locks share it, only the later is shown. */
ALWAYS_INLINE __u64 *slot_of(const struct claim *claim)
{
	return &claim->job->shared->status
			.locks[(hash_mix(0, claim->offset) >> 32) % SHMEMDEV_STATUS_LOCKS];
}

ALWAYS_INLINE void clear_slot(const struct claim *claim)
{
	if (load_relaxed(slot_of(claim)) == claim->offset + 1)
		store_relaxed(slot_of(claim), 0);
}

int lock_record(const struct claim *claim, bool held)
{
	if (held)
		store_relaxed(slot_of(claim), claim->offset + 1);
	else
		clear_slot(claim);
	return lock_note_held(claim, held);
}

/* Whatever can precede the attempt does, since what follows it holds up the other PEs. */
ALWAYS_INLINE int attempt(struct job *job, const char *call, long *lock, bool waits,
			  const uint64_t *deadline)
{
	PROFILE_SPAN(job, call, PROFILE_OTHER, 0);
	struct claim claim;
	__u64 *slot;
	int err;

	if (begin(&claim, job, call, lock, false))
		return JOB_FAILED;
	slot = slot_of(&claim);
	err = waits ? job->locks->acquire(&claim, deadline) : job->locks->try(&claim);
	if (likely(!err))
		store_relaxed(slot, claim.offset + 1);
	else
		wait_note_poll(job);
	return err;
}

int lock_acquire(struct job *job, const char *call, long *lock)
{
	return attempt(job, call, lock, true, NULL);
}

int lock_acquire_until(struct job *job, const char *call, long *lock, uint64_t deadline)
{
	return attempt(job, call, lock, true, &deadline);
}

int lock_try(struct job *job, const char *call, long *lock)
{
	return attempt(job, call, lock, false, NULL);
}

int lock_release(struct job *job, const char *call, long *lock)
{
	PROFILE_SPAN(job, call, PROFILE_OTHER, 0);
	struct claim claim;

	if (begin(&claim, job, call, lock, true))
		return JOB_FAILED;
	clear_slot(&claim);
	return job->locks->release(&claim);
}
