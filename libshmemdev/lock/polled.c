// SPDX-License-Identifier: MIT
/*
 * The lock of a job that outlives its PEs on several hosts, where a death would cut a queue in two.
 * Its word names the holder, and waiters try it again and again, in no order.
 *
 * The word is the copy of the lowest PE that the last recovery has kept. If that PE dies, no lock can
 * be taken until the next recovery. So each PE lists the locks that it holds, and then sets them again.
 */
#include <stdlib.h>

#include "coll/group.h"
#include "lock/lock.h"
#include "net/net.h"
#include "route/route.h"

/* A lock that one of our threads holds, or is trying */
struct hold {
	struct hold *next;
	long *lock;
};

static struct hold **find_hold(struct job *job, const long *lock)
{
	struct hold **at = &job->holds;

	while (*at && (*at)->lock != lock)
		at = &(*at)->next;
	return at;
}

static int add_hold(const struct claim *claim)
{
	struct job *job = claim->job;
	struct hold *hold = job_alloc(job, claim->call, 1, sizeof(*hold)), **at;
	bool busy;

	if (!hold)
		return JOB_FAILED;
	hold->lock = claim->lock;
	pthread_mutex_lock(&job->lock);
	at = find_hold(job, claim->lock);
	busy = *at;
	if (!busy)
		*at = hold;
	pthread_mutex_unlock(&job->lock);
	if (busy)
		free(hold);
	return busy ? LOCK_BUSY : 0;
}

static bool has_hold(const struct claim *claim, bool drops)
{
	struct hold **at, *hold;
	bool found;

	pthread_mutex_lock(&claim->job->lock);
	at = find_hold(claim->job, claim->lock);
	hold = *at;
	found = hold;
	if (hold && drops) {
		*at = hold->next;
		free(hold);
	}
	pthread_mutex_unlock(&claim->job->lock);
	return found;
}

static uint64_t our_name(const struct job *job)
{
	return (uint64_t)job->rank + 1;
}

/* Compares and swaps. With no @seen, it does not wait. */
static int swap_word(const struct claim *claim, uint64_t from, uint64_t to, uint64_t deadline,
		     uint64_t *seen)
{
	const struct peer *home = group_peer(claim->job->living, 0);
	struct op op = { OP_COMPARE_SWAP, claim->call,	claim->lock,	      .bytes = sizeof(long),
			 .operand = to,	  .cond = from, .deadline = deadline, .fetching = seen };
	int err = death_of(claim->job, home->pe) ? SHMEMX_ERR_PE_FAILED :
						   route_to(claim->job, home, &op);

	if (seen)
		*seen = op.result;
	return err;
}

/* The PE that @word names, if that is dead; or -1 */
static int dead_holder(const struct job *job, uint64_t word)
{
	return word - 1 < (uint64_t)job->npes && death_of(job, (int)word - 1) ? (int)word - 1 : -1;
}

/* What a dead holder guarded may be half changed. A caller that can be told is not given the lock. */
static int take_word(const struct claim *claim, uint64_t deadline, bool can_be_told)
{
	struct job *job = claim->job;
	uint64_t seen, name;
	int err = swap_word(claim, 0, our_name(job), deadline, &seen), dead;

	if (err || !seen)
		return err;
	dead = dead_holder(job, seen);
	if (dead < 0 || (can_be_told && !death_is_settled(job, dead)))
		return LOCK_BUSY;
	name = seen;
	err = swap_word(claim, name, our_name(job), deadline, &seen);
	if (err || seen != name)
		return err ?: LOCK_BUSY;
	if (!death_is_settled(job, dead))
		job_warn(job, claim->call,
			 "PE %d died with the lock at %p, which this PE now takes", dead,
			 (void *)claim->lock);
	return 0;
}

static int take(const struct claim *claim, uint64_t deadline, bool can_be_told)
{
	int err = add_hold(claim);

	if (err)
		return err;
	err = take_word(claim, deadline, can_be_told);
	/* The swap may yet be done, so another follows to undo it. */
	if (err == SHMEMX_ERR_TIMEOUT)
		swap_word(claim, our_name(claim->job), 0, deadline, NULL);
	if (err)
		has_hold(claim, true);
	return err == SHMEMX_ERR_PE_FAILED ? LOCK_BUSY : err;
}

static int try(struct claim *claim)
{
	return take(claim, SHMEMX_NO_DEADLINE, false);
}

static int acquire(struct claim *claim, const uint64_t *deadline)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_LOCK, 0, lock_describe,
					       .polled = true };
	uint64_t patience = deadline ? net_patient_deadline(*deadline) : SHMEMX_NO_DEADLINE;
	struct bell silent = { 0 };
	struct waiter waiter;
	int err;

	claim->ticket = 0;
	wait_begin(&waiter, claim->job, &kind, claim->call, &silent, claim);
	while ((err = take(claim, patience, deadline)) == LOCK_BUSY &&
	       !(err = lock_pause(&waiter, deadline)))
		continue;
	wait_end(&waiter);
	return err;
}

/* Anyone may clear the lock of a dead PE. */
static int release(struct claim *claim)
{
	bool ours = has_hold(claim, false);
	uint64_t seen;
	int err = swap_word(claim, ours ? our_name(claim->job) : 0, 0, SHMEMX_NO_DEADLINE, &seen);

	if (ours)
		has_hold(claim, true);
	else if (!err && dead_holder(claim->job, seen) < 0)
		return lock_fail_not_held(claim);
	else if (!err)
		swap_word(claim, seen, 0, SHMEMX_NO_DEADLINE, &seen);
	return job_error(claim->job);
}

static int restore(struct job *job, const char *call)
{
	uint64_t seen;

	for (const struct hold *hold = job->holds; hold; hold = hold->next)
		swap_word(&(struct claim){ job, call, hold->lock }, 0, our_name(job),
			  SHMEMX_NO_DEADLINE, &seen);
	return job_error(job);
}

void holds_close(struct job *job)
{
	for (struct hold *hold; (hold = job->holds); free(hold))
		job->holds = hold->next;
}

const struct lock_ops polled_locks = { acquire, try, release, restore };
