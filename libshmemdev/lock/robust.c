// SPDX-License-Identifier: MIT
/*
 * The lock of a job that outlives its PEs. A dead PE's ticket could not be told from a living
 * one's, so this lock's word names the holder, and its queue is the waits that the PEs publish.
 */
#include "lock/lock.h"
#include "status/report.h"

/* With no tickets, all who wait for a lock share a bell. */
static struct bell *bell_of(const struct claim *claim)
{
	return lock_bell(claim->job, (uint32_t)(hash_mix(0, claim->offset) >> 32));
}

/* Whether a living PE has waited for the lock since before @since. */
static bool has_older_claim(const struct claim *claim, uint64_t since)
{
	for (int pe = 0; pe < claim->job->npes; pe++) {
		struct shmemdev_status_wait wait;

		if (death_of(claim->job, pe))
			continue;
		for_each_wait(&claim->job->file, pe, &wait)
			if (wait.kind == SHMEMDEV_WAIT_LOCK && wait.object == claim->offset &&
			    wait.since < since)
				return true;
	}
	return false;
}

/* A word that names no PE counts as ours, and so as held for ever. */
static int holder_of(const struct job *job, uint64_t word)
{
	return word - 1 < (uint64_t)job->npes ? (int)word - 1 : job->rank;
}

/* What a dead holder guarded may be half changed. A caller that can be told is not given the lock. */
static bool take(const struct claim *claim, uint64_t since, bool can_be_told)
{
	struct job *job = claim->job;
	uint64_t seen = load_ordered(claim->word);
	int holder = holder_of(job, seen);
	bool surprise = seen && !death_is_settled(job, holder);

	if ((seen && !death_of(job, holder)) || (surprise && can_be_told) ||
	    has_older_claim(claim, since) ||
	    !compare_exchange(claim->word, &seen, (uint64_t)job->rank + 1))
		return false;
	if (surprise)
		job_warn(job, claim->call,
			 "PE %d died with the lock at %p, which this PE now takes", holder,
			 (void *)claim->lock);
	return true;
}

static int try(struct claim *claim)
{
	return take(claim, UINT64_MAX, false) ? 0 : LOCK_BUSY;
}

static int acquire(struct claim *claim, const uint64_t *deadline)
{
	struct waiter waiter;
	int err = 0;

	claim->ticket = 0;
	wait_begin(&waiter, claim->job, &lock_wait_kind, claim->call, bell_of(claim), claim);
	while (!err && !take(claim, waiter.record ? waiter.record->since : UINT64_MAX, deadline)) {
		wait_publish(&waiter);
		err = lock_pause(&waiter, deadline);
	}
	wait_end(&waiter);
	if (err) {
		/* The lock may be free, with younger claims asleep behind the one that we withdrew. */
		full_fence(); /* pairs with the one in bell_arm() */
		bell_ring(bell_of(claim));
	}
	return err;
}

/* Anyone may clear the lock of a dead PE. */
static int release(struct claim *claim)
{
	uint64_t seen = load_ordered(claim->word);
	int holder = holder_of(claim->job, seen);

	if (!seen || (holder != claim->job->rank && !death_of(claim->job, holder)))
		return lock_fail_not_held(claim);
	compare_exchange(claim->word, &seen, 0);
	bell_ring(bell_of(claim));
	return 0;
}

const struct lock_ops robust_locks = { acquire, try, release };
