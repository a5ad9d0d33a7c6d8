// SPDX-License-Identifier: MIT
/* What all kinds of lock share: checking the address, and showing the lock in the hang report. */
#include "lock/lock.h"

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

static NOINLINE int begin_slowly(struct claim *claim)
{
	wait_prepare();
	claim->word = (uint64_t *)peer_check(claim->job, claim->call, 0, claim->lock, sizeof(long),
					     WRITING);
	claim->offset = symmetric_offset(claim->job, claim->lock, sizeof(long));
	if (!claim->word)
		return JOB_FAILED;
	return claim->job->checked ?
		       alloc_check_word(claim->job, claim->call, claim->lock, sizeof(long)) :
		       0;
}

ALWAYS_INLINE int begin(struct claim *claim, struct job *job, const char *call, long *lock)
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
	return begin_slowly(claim);
}

/* For the hang report. Two locks may share a slot, and then only the later is shown. */
ALWAYS_INLINE void show_held(const struct claim *claim, bool held)
{
	__u64 *slot = &claim->job->shared->status
			       .locks[(hash_mix(0, claim->offset) >> 32) % SHMEMDEV_STATUS_LOCKS];

	if (held || load_relaxed(slot) == claim->offset + 1)
		store_relaxed(slot, held ? claim->offset + 1 : 0);
}

ALWAYS_INLINE int end_attempt(const struct claim *claim, int err)
{
	if (likely(!err))
		show_held(claim, true);
	else
		wait_note_poll(claim->job);
	return err;
}

ALWAYS_INLINE int acquire(struct job *job, const char *call, long *lock, const uint64_t *deadline)
{
	PROFILE_SPAN(job, call, PROFILE_OTHER, 0);
	struct claim claim;

	return begin(&claim, job, call, lock) ?:
		       end_attempt(&claim, job->locks->acquire(&claim, deadline));
}

int lock_acquire(struct job *job, const char *call, long *lock)
{
	return acquire(job, call, lock, NULL);
}

int lock_acquire_until(struct job *job, const char *call, long *lock, uint64_t deadline)
{
	return acquire(job, call, lock, &deadline);
}

int lock_try(struct job *job, const char *call, long *lock)
{
	PROFILE_SPAN(job, call, PROFILE_OTHER, 0);
	struct claim claim;

	return begin(&claim, job, call, lock) ?: end_attempt(&claim, job->locks->try(&claim));
}

int lock_release(struct job *job, const char *call, long *lock)
{
	PROFILE_SPAN(job, call, PROFILE_OTHER, 0);
	struct claim claim;

	if (begin(&claim, job, call, lock) || route_complete(call, job->ctx))
		return JOB_FAILED;
	show_held(&claim, false);
	return job->locks->release(&claim);
}
