// SPDX-License-Identifier: MIT
#include "lock/queue.h"

#include "route/route.h"

/* Of a link. The rest is 1 + the successor, or 0. */
#define QUEUED (1U << 31) /* by one of this PE's threads; the others wait for it to finish */
#define GRANTED (1U << 30)
#define SUCCESSOR (GRANTED - 1)

/* Between the tries of a timed call, which are round trips to PE 0 */
#define FIRST_RETRY (50 * USEC)
#define LAST_RETRY (5 * MSEC)

static uint32_t *tail_of(long *lock)
{
	return (uint32_t *)lock;
}

static uint32_t *link_of(long *lock)
{
	return (uint32_t *)lock + 1;
}

static uint32_t our_name(void)
{
	return (uint32_t)self.rank + 1;
}

static uint32_t on_tail(const char *call, long *lock, enum op_kind kind, uint32_t value,
			uint32_t cond)
{
	struct op op = { kind,
			 call,
			 tail_of(lock),
			 .bytes = sizeof(uint32_t),
			 .operand = value,
			 .cond = cond,
			 .fetching = true };

	return (uint32_t)route_to(ctx_of(SHMEM_CTX_DEFAULT)->peers, &op);
}

static void mark_link(const char *call, long *lock, uint32_t name, uint32_t bits)
{
	struct op op = { OP_OR, call, link_of(lock), .bytes = sizeof(uint32_t), .operand = bits };

	if (name > (uint32_t)self.npes)
		self_fail(call, "the lock at %p is corrupt; it must start as 0 on all PEs",
			  (void *)lock);
	route_to(&ctx_of(SHMEM_CTX_DEFAULT)->peers[name - 1], &op);
}

static bool claim_link(long *lock)
{
	uint32_t unused = 0;

	return compare_exchange(link_of(lock), &unused, QUEUED);
}

static void free_link(long *lock)
{
	exchange(link_of(lock), 0);
	peer_wake(&self.shared->bell, link_of(lock), 0);
}

static uint32_t await_link(struct waiter *waiter, long *lock, uint32_t bits)
{
	uint32_t seen;

	/* Pairs with mark_link(). */
	while (seen = load_acquire(link_of(lock)), !(seen & bits))
		wait_pause(waiter);
	return seen & bits;
}

void queue_lock_acquire(struct waiter *waiter, long *lock)
{
	uint32_t predecessor;

	while (!claim_link(lock))
		wait_pause(waiter);
	predecessor = on_tail(waiter->call, lock, OP_SWAP, our_name(), 0);
	if (predecessor)
		mark_link(waiter->call, lock, predecessor, our_name());
	else
		fetch_add(link_of(lock), GRANTED);
	await_link(waiter, lock, GRANTED);
}

bool queue_lock_try(const char *call, long *lock)
{
	if (!claim_link(lock))
		return false;
	if (on_tail(call, lock, OP_COMPARE_SWAP, our_name(), 0)) {
		free_link(lock);
		return false;
	}
	fetch_add(link_of(lock), GRANTED);
	return true;
}

int queue_lock_acquire_until(struct waiter *waiter, long *lock, uint64_t deadline)
{
	for (uint64_t pause = FIRST_RETRY; !queue_lock_try(waiter->call, lock);
	     pause = min_u64(2 * pause, LAST_RETRY)) {
		uint64_t now = clock_now();

		if (now >= deadline)
			return SHMEMX_ERR_TIMEOUT;
		wait_publish(waiter);
		self_check_exit();
		clock_sleep(min_u64(pause, deadline - now));
	}
	return 0;
}

bool queue_lock_release(struct waiter *waiter, long *lock)
{
	uint32_t seen = load_acquire(link_of(lock)), successor = seen & SUCCESSOR;

	if (!(seen & GRANTED))
		return false;
	/* A PE that has become the tail is about to tell us. */
	if (!successor && on_tail(waiter->call, lock, OP_COMPARE_SWAP, 0, our_name()) != our_name())
		successor = await_link(waiter, lock, SUCCESSOR);
	free_link(lock);
	if (successor)
		mark_link(waiter->call, lock, successor, GRANTED);
	return true;
}
