// SPDX-License-Identifier: MIT
/*
 * The lock of a job on several hosts, where watching PE 0's word would flood the network. One half
 * of the long names, on PE 0, the last PE in the queue. The other is each PE's own link in it, on
 * which that PE waits for its predecessor to hand over.
 *
 * A PE with a deadline takes the lock only if it is free, and may have to give up before it hears
 * whether it has. It marks its name and its link as TIMED, and on giving up asks PE 0 to take the
 * name out again. A PE that has queued behind that name meanwhile finds the link no longer TIMED,
 * and so has the lock; or it has registered there already, and is handed the lock at once. The link
 * may by then be that of a later attempt, which fails while that PE is queued, and hands over too.
 */
#include "coll/group.h"
#include "lock/lock.h"
#include "net/net.h"
#include "route/route.h"

/* Of a link. The rest is 1 + the successor, or 0. */
#define QUEUED (1U << 31) /* by one of this PE's threads; the others wait for it to finish */
#define GRANTED (1U << 30)
#define TIMED (1U << 29)
#define SUCCESSOR (TIMED - 1)
#define TIMED_LINK (QUEUED | GRANTED | TIMED)

static uint32_t *link_of(const struct claim *claim)
{
	return (uint32_t *)claim->lock + 1;
}

static uint32_t our_name(const struct claim *claim)
{
	return (uint32_t)claim->job->rank + 1;
}

/* @op has its kind and operands. */
static int on_word(const struct claim *claim, uint32_t name, void *word, struct op *op)
{
	if (!name || name > (uint32_t)claim->job->npes)
		return job_fail(claim->job, claim->call,
				"the lock at %p is corrupt; it must start as 0 on all PEs",
				(void *)claim->lock);
	op->call = claim->call;
	op->dest = word;
	op->bytes = sizeof(uint32_t);
	return route_to(claim->job, group_peer(claim->job->world, (int)name - 1), op);
}

static int on_tail(const struct claim *claim, enum op_kind kind, uint32_t value, uint32_t cond,
		   uint32_t *old)
{
	struct op op = { kind, .operand = value, .cond = cond, .fetching = true };
	int err = on_word(claim, 1, claim->lock, &op);

	*old = (uint32_t)op.result;
	return err;
}

/* It never waits, as it has a deadline and fetches nothing. */
static int mark_link(const struct claim *claim, uint32_t name, uint32_t bits)
{
	return on_word(claim, name, link_of(claim),
		       &(struct op){ OP_OR, .operand = bits, .deadline = SHMEMX_NO_DEADLINE });
}

static bool take_link(const struct claim *claim, uint32_t bits)
{
	uint32_t unused = 0;

	return compare_exchange(link_of(claim), &unused, bits);
}

/* Hands the lock to the successor, if there is one. */
static int free_link(const struct claim *claim)
{
	uint32_t successor = exchange(link_of(claim), 0) & SUCCESSOR;

	bell_ring_for(&claim->job->shared->bell, claim->offset);
	return successor ? mark_link(claim, successor, GRANTED) : 0;
}

/* Waits until the link has one of @bits; or, with none, until we have taken it. */
static int await_link(struct claim *claim, uint32_t bits)
{
	struct waiter waiter;
	int err = 0;

	claim->ticket = 0;
	wait_begin(&waiter, claim->job, &lock_wait_kind, claim->call, NULL, claim);
	/* Pairs with mark_link(). */
	while (!err && !(bits ? load_acquire(link_of(claim)) & bits : take_link(claim, QUEUED)))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	return err;
}

static int try(struct claim *claim)
{
	uint32_t tail;

	if (!take_link(claim, QUEUED))
		return LOCK_BUSY;
	if (on_tail(claim, OP_COMPARE_SWAP, our_name(claim), 0, &tail))
		return JOB_FAILED;
	if (tail)
		return free_link(claim) ?: LOCK_BUSY;
	fetch_add(link_of(claim), GRANTED);
	return 0;
}

static int try_until(struct claim *claim, uint64_t deadline)
{
	uint32_t name = our_name(claim) | TIMED;
	struct op attempt = { OP_COMPARE_SWAP, .operand = name, .deadline = deadline,
			      .fetching = true };
	struct op withdrawal = { OP_COMPARE_SWAP, .cond = name, .deadline = deadline };
	int err;

	if (!take_link(claim, TIMED_LINK))
		return LOCK_BUSY;
	err = on_word(claim, 1, claim->lock, &attempt);
	if (!err && !attempt.result)
		return 0;
	/* Before the link is free, and so before another thread's attempt under the same name */
	if (err == SHMEMX_ERR_TIMEOUT && on_word(claim, 1, claim->lock, &withdrawal))
		return JOB_FAILED;
	return free_link(claim) ?: err ?: LOCK_BUSY;
}

/* A place in the queue cannot be given up, so this takes none. Each try is a round trip to PE 0. */
static int keep_trying(struct claim *claim, uint64_t deadline)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_LOCK, 0, lock_describe,
					       .polled = true };
	uint64_t patience = net_patient_deadline(deadline);
	struct bell silent = { 0 };
	struct waiter waiter;
	int err;

	claim->ticket = 0;
	wait_begin(&waiter, claim->job, &kind, claim->call, &silent, claim);
	while ((err = try_until(claim, patience)) == LOCK_BUSY &&
	       !(err = wait_pause_until(&waiter, deadline)))
		continue;
	wait_end(&waiter);
	return err;
}

/* Returns LOCK_BUSY once we are registered with @predecessor, or 0 if that has given up. */
static int follow(struct claim *claim, uint32_t predecessor)
{
	struct op op = { OP_COMPARE_SWAP, .operand = TIMED_LINK | our_name(claim),
			 .cond = TIMED_LINK, .fetching = true };

	if (!(predecessor & TIMED))
		return mark_link(claim, predecessor, our_name(claim)) ?: LOCK_BUSY;
	return on_word(claim, predecessor & ~TIMED, link_of(claim), &op) ?:
		       op.result == TIMED_LINK				 ? LOCK_BUSY :
									   0;
}

static int acquire(struct claim *claim, const uint64_t *deadline)
{
	uint32_t predecessor;
	int err;

	if (deadline && *deadline != SHMEMX_NO_DEADLINE)
		return keep_trying(claim, *deadline);
	if (await_link(claim, 0) || on_tail(claim, OP_SWAP, our_name(claim), 0, &predecessor))
		return JOB_FAILED;
	err = predecessor ? follow(claim, predecessor) : 0;
	if (err)
		return err == LOCK_BUSY ? await_link(claim, GRANTED) : err;
	fetch_add(link_of(claim), GRANTED);
	return 0;
}

static int release(struct claim *claim)
{
	uint32_t link = load_acquire(link_of(claim)), name = our_name(claim) | (link & TIMED), tail;

	if (!(link & GRANTED))
		return lock_fail_not_held(claim);
	/* Another PE that has become the tail is about to tell us. */
	if (!(link & SUCCESSOR) && (on_tail(claim, OP_COMPARE_SWAP, 0, name, &tail) ||
				    (tail != name && await_link(claim, SUCCESSOR))))
		return JOB_FAILED;
	return free_link(claim);
}

const struct lock_ops queue_locks = { acquire, try, release };
