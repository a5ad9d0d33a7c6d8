// SPDX-License-Identifier: MIT
/*
 * The lock of a job on several hosts, where watching PE 0's word would flood the network. One half
 * of the long names, on PE 0, the last PE in the queue. The other is each PE's own link in it, on
 * which that PE waits for its predecessor to hand over.
 */
#include "coll/group.h"
#include "lock/lock.h"
#include "route/route.h"

/* Of a link. The rest is 1 + the successor, or 0. */
#define QUEUED (1U << 31) /* by one of this PE's threads; the others wait for it to finish */
#define GRANTED (1U << 30)
#define SUCCESSOR (GRANTED - 1)

static uint32_t *link_of(const struct claim *claim)
{
	return (uint32_t *)claim->lock + 1;
}

static uint32_t our_name(const struct claim *claim)
{
	return (uint32_t)claim->job->rank + 1;
}

static int on_tail(const struct claim *claim, enum op_kind kind, uint32_t value, uint32_t cond,
		   uint32_t *old)
{
	struct op op = { kind,
			 claim->call,
			 claim->lock,
			 .bytes = sizeof(uint32_t),
			 .operand = value,
			 .cond = cond,
			 .fetching = true };
	int err = route_to(claim->job, group_peer(claim->job->world, 0), &op);

	*old = (uint32_t)op.result;
	return err;
}

static int mark_link(const struct claim *claim, uint32_t name, uint32_t bits)
{
	struct op op = { OP_OR, claim->call, link_of(claim), .bytes = sizeof(uint32_t),
			 .operand = bits };

	if (name > (uint32_t)claim->job->npes)
		return job_fail(claim->job, claim->call,
				"the lock at %p is corrupt; it must start as 0 on all PEs",
				(void *)claim->lock);
	return route_to(claim->job, group_peer(claim->job->world, (int)name - 1), &op);
}

static bool take_link(const struct claim *claim)
{
	uint32_t unused = 0;

	return compare_exchange(link_of(claim), &unused, QUEUED);
}

static void free_link(const struct claim *claim)
{
	exchange(link_of(claim), 0);
	bell_ring_for(&claim->job->shared->bell, claim->offset);
}

/* Waits until the link has one of @bits; or, with none, until we have taken it. */
static int await_link(struct claim *claim, uint32_t bits)
{
	struct waiter waiter;
	int err = 0;

	claim->ticket = 0;
	wait_begin(&waiter, claim->job, &lock_wait_kind, claim->call, NULL, claim);
	/* Pairs with mark_link(). */
	while (!err && !(bits ? load_acquire(link_of(claim)) & bits : take_link(claim)))
		err = wait_pause(&waiter);
	wait_end(&waiter);
	return err;
}

static int try(struct claim *claim)
{
	uint32_t tail;

	if (!take_link(claim))
		return LOCK_BUSY;
	if (on_tail(claim, OP_COMPARE_SWAP, our_name(claim), 0, &tail))
		return JOB_FAILED;
	if (tail) {
		free_link(claim);
		return LOCK_BUSY;
	}
	fetch_add(link_of(claim), GRANTED);
	return 0;
}

/* A place in the queue cannot be given up, so this takes none. Each try is a round trip to PE 0. */
static int keep_trying(struct claim *claim, uint64_t deadline)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_LOCK, 0, lock_describe,
					       .polled = true };
	struct bell silent = { 0 };
	struct waiter waiter;
	int err;

	claim->ticket = 0;
	wait_begin(&waiter, claim->job, &kind, claim->call, &silent, claim);
	while ((err = try(claim)) == LOCK_BUSY && !(err = wait_pause_until(&waiter, deadline)))
		continue;
	wait_end(&waiter);
	return err;
}

static int acquire(struct claim *claim, const uint64_t *deadline)
{
	uint32_t predecessor;

	if (deadline && *deadline != SHMEMX_NO_DEADLINE)
		return keep_trying(claim, *deadline);
	if (await_link(claim, 0) || on_tail(claim, OP_SWAP, our_name(claim), 0, &predecessor))
		return JOB_FAILED;
	if (predecessor)
		return mark_link(claim, predecessor, our_name(claim)) ?: await_link(claim, GRANTED);
	fetch_add(link_of(claim), GRANTED);
	return 0;
}

static int release(struct claim *claim)
{
	uint32_t link = load_acquire(link_of(claim)), tail;

	if (!(link & GRANTED))
		return lock_fail_not_held(claim);
	/* Another PE that has become the tail is about to tell us. */
	if (!(link & SUCCESSOR) && (on_tail(claim, OP_COMPARE_SWAP, 0, our_name(claim), &tail) ||
				    (tail != our_name(claim) && await_link(claim, SUCCESSOR))))
		return JOB_FAILED;
	link = load_acquire(link_of(claim));
	free_link(claim);
	return link & SUCCESSOR ? mark_link(claim, link & SUCCESSOR, GRANTED) : 0;
}

const struct lock_ops queue_locks = { acquire, try, release };
