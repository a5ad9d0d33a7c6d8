// SPDX-License-Identifier: MIT
/* A ticket lock in PE 0's copy of the long: a hand-over moves one cache line. */
#include "core/lock.h"

#include "pe/wait.h"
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
	return (uint64_t *)peer_locate(call, 0, lock, sizeof(*lock), WRITING);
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

void lock_acquire(const char *call, long *lock)
{
	static const struct wait_kind kind = { SHMEMDEV_WAIT_LOCK, WAIT_YIELD, describe };
	uint64_t *word = word_of(call, lock), seen = fetch_add(word, TICKET);
	struct claim claim = { lock, next_of(seen) };
	struct waiter waiter;

	wait_begin(&waiter, &kind, call, bell_of(claim.ticket), &claim);
	/* Pairs with the update in lock_release(). */
	for (; serving_of(seen) != claim.ticket; seen = load_acquire(word))
		wait_pause(&waiter);
	wait_end(&waiter);
	show_held(lock, true);
}

bool lock_try(const char *call, long *lock)
{
	uint64_t *word = word_of(call, lock), seen = load_relaxed(word);

	if (next_of(seen) == serving_of(seen) && compare_exchange(word, &seen, seen + TICKET)) {
		show_held(lock, true);
		return true;
	}
	wait_note_poll();
	return false;
}

void lock_release(const char *call, long *lock)
{
	uint64_t *word = word_of(call, lock), seen;

	route_complete(call, ctx_of(SHMEM_CTX_DEFAULT));
	show_held(lock, false);
	/* Only the low half: its wrapping must not carry into the tickets. */
	seen = fetch_add((uint32_t *)word + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__), 1);
	if (unlikely(next_of(load_relaxed(word)) == seen))
		self_fail(call, "the lock at %p is not set", (void *)lock);
	bell_ring(bell_of((uint32_t)seen + 1));
}
