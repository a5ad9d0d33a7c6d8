// SPDX-License-Identifier: MIT
/* A ticket lock in PE 0's copy of the long: a hand-over moves one cache line. */
#include "lock/lock.h"

#include "lock/abandoned.h"
#include "lock/queue.h"
#include "lock/robust.h"
#include "mem/alloc_check.h"
#include "route/route.h"

/* The next ticket to give out is in the high half, and the one being served in the low. */
#define TICKET ((uint64_t)1 << 32)

struct claim {
	const long *lock;
	uint32_t ticket;
};

static uint32_t next_of(uint64_t word)
{
	return (uint32_t)(word >> 32);
}

static uint32_t serving_of(uint64_t word)
{
	return (uint32_t)word;
}

ALWAYS_INLINE uint64_t *word_of(const char *call, long *lock)
{
	char *there;

	if (route_is_direct(ctx_of(SHMEM_CTX_DEFAULT), 0, lock, sizeof(*lock), &there))
		return (uint64_t *)there;
	self_require_running(call);
	alloc_require_word(call, lock, sizeof(*lock));
	return (uint64_t *)peer_check(call, 0, lock, sizeof(*lock), WRITING);
}

/* Neighbours in a queue sleep on different bells, so a release wakes the next and few others. */
ALWAYS_INLINE struct bell *bell_of(uint32_t ticket)
{
	return &self.job.head->lock_bells[ticket % JOBFILE_LOCK_BELLS];
}

/* For the hang report. Two locks may share a slot, and then only the later is shown. */
ALWAYS_INLINE void show_held(const long *lock, bool held)
{
	uint64_t object = symmetric_offset(lock, sizeof(*lock));
	__u64 *slot =
		&self.shared->status.locks[(hash_mix(0, object) >> 32) % SHMEMDEV_STATUS_LOCKS];

	if (held || load_relaxed(slot) == object + 1)
		store_relaxed(slot, held ? object + 1 : 0);
}

static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct claim *claim = subject;

	record->object = symmetric_offset(claim->lock, 1);
	record->turn = claim->ticket;
	append(record->detail, sizeof(record->detail), " on %p", (const void *)claim->lock);
}

static const struct wait_kind queueing = { SHMEMDEV_WAIT_LOCK, WAIT_YIELD, describe };

static uint64_t object_of(const long *lock)
{
	return symmetric_offset(lock, sizeof(*lock));
}

/* With no tickets, all who wait for a lock share a bell. */
static struct bell *robust_bell(const long *lock)
{
	return bell_of((uint32_t)(hash_mix(0, object_of(lock)) >> 32));
}

/* For the jobs that have no ticket locks */
static COLD int acquire_otherwise(const char *call, long *lock, const uint64_t *deadline)
{
	uint64_t *word = word_of(call, lock);
	struct claim claim = { lock };
	struct waiter waiter;
	int err = 0;

	wait_begin(&waiter, &queueing, call, self.survives ? robust_bell(lock) : NULL, &claim);
	if (self.survives)
		err = robust_acquire(&waiter, word, object_of(lock), deadline);
	else if (deadline && *deadline != SHMEMX_NO_DEADLINE)
		err = queue_lock_acquire_until(&waiter, lock, *deadline);
	else
		queue_lock_acquire(&waiter, lock);
	wait_end(&waiter);
	if (!err) {
		show_held(lock, true);
	} else if (self.survives) {
		/* The lock may be free, with younger claims asleep behind the one that we withdrew. */
		full_fence(); /* pairs with the one in bell_arm() */
		bell_ring(robust_bell(lock));
	}
	return err;
}

void lock_acquire(const char *call, long *lock)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	uint64_t *word = word_of(call, lock), seen;
	struct waiter waiter;
	struct claim claim;

	if (unlikely(!self.ticket_locks)) {
		acquire_otherwise(call, lock, NULL);
		return;
	}
	seen = fetch_add(word, TICKET);
	claim = (struct claim){ lock, next_of(seen) };
	wait_begin(&waiter, &queueing, call, bell_of(claim.ticket), &claim);
	/* Pairs with the update in serve_next(). */
	for (; serving_of(seen) != claim.ticket; seen = load_acquire(word))
		wait_pause(&waiter);
	wait_end(&waiter);
	show_held(lock, true);
}

int lock_acquire_until(const char *call, long *lock, uint64_t deadline)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	uint64_t *word = word_of(call, lock), object = object_of(lock);
	struct claim claim = { lock };
	struct waiter waiter;
	int err = 0;

	if (!self.ticket_locks)
		return acquire_otherwise(call, lock, &deadline);
	if (!abandoned_exist() ||
	    !abandoned_resume(object, serving_of(load_ordered(word)), &claim.ticket))
		claim.ticket = next_of(fetch_add(word, TICKET));
	wait_begin(&waiter, &queueing, call, bell_of(claim.ticket), &claim);
	while (!err && serving_of(load_acquire(word)) != claim.ticket)
		err = wait_pause_until(&waiter, deadline);
	wait_end(&waiter);
	if (err) {
		wait_note_poll();
		/* A release that missed the note has come before the look that follows it. */
		abandoned_leave(call, object, claim.ticket);
		if (serving_of(load_ordered(word)) != claim.ticket ||
		    !abandoned_take(object, claim.ticket))
			return err;
	}
	show_held(lock, true);
	return 0;
}

bool lock_try(const char *call, long *lock)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	uint64_t *word = word_of(call, lock), seen = load_relaxed(word);
	bool taken;

	if (unlikely(!self.ticket_locks))
		taken = self.survives ? robust_try(call, word, object_of(lock)) :
					queue_lock_try(call, lock);
	else
		taken = next_of(seen) == serving_of(seen) &&
			compare_exchange(word, &seen, seen + TICKET);
	if (taken)
		show_held(lock, true);
	else
		wait_note_poll();
	return taken;
}

static NORETURN COLD void fail_not_set(const char *call, const long *lock)
{
	self_fail(call, "the lock at %p is not set", (const void *)lock);
}

/* Returns the ticket that is now served. */
ALWAYS_INLINE uint32_t serve_next(const char *call, const long *lock, uint64_t *word)
{
	/* Only the low half: its wrapping must not carry into the tickets. */
	uint32_t served = fetch_add((uint32_t *)word + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__), 1);

	if (unlikely(next_of(load_relaxed(word)) == served))
		fail_not_set(call, lock);
	return served + 1;
}

static COLD void release_otherwise(const char *call, long *lock, uint64_t *word)
{
	struct claim claim = { lock };
	struct waiter waiter;

	wait_begin(&waiter, &queueing, call, NULL, &claim);
	if (!(self.survives ? robust_release(word) : queue_lock_release(&waiter, lock)))
		fail_not_set(call, lock);
	wait_end(&waiter);
	if (self.survives)
		bell_ring(robust_bell(lock));
}

void lock_release(const char *call, long *lock)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	uint64_t *word = word_of(call, lock);
	uint32_t ticket;

	route_complete(call, ctx_of(SHMEM_CTX_DEFAULT));
	show_held(lock, false);
	if (unlikely(!self.ticket_locks)) {
		release_otherwise(call, lock, word);
		return;
	}
	do
		ticket = serve_next(call, lock, word);
	while (abandoned_exist() && abandoned_take(object_of(lock), ticket));
	bell_ring(bell_of(ticket));
}
