/* SPDX-License-Identifier: MIT */
/*
 * A bell wakes the threads that sleep on some condition, and costs a load when there are none.
 *
 * A sleeper arms the bell, tests its condition once more, and sleeps. A waker makes the condition
 * true with a sequentially consistent operation and then looks at the bell. Arming is a full
 * fence too, so one of the two sees the other.
 */
#ifndef SHMEMDEV_BELL_H
#define SHMEMDEV_BELL_H

#include "base/compiler.h"
#include "base/futex.h"

struct bell {
	CACHE_ALIGNED uint32_t word; /* odd while armed; ringing adds one */
	/* On a PE's own bell: the symmetric offsets that its sleepers watch */
	uint64_t first, last;
};

ALWAYS_INLINE bool bell_is_armed(struct bell *bell)
{
	return unlikely(load_ordered(&bell->word) & 1);
}

/* Returns the value to sleep on. */
static inline uint32_t bell_arm(struct bell *bell)
{
	uint32_t word = __atomic_or_fetch(&bell->word, 1, __ATOMIC_SEQ_CST);

	full_fence();
	return word;
}

static inline void bell_ring(struct bell *bell)
{
	uint32_t word = load_ordered(&bell->word);

	/* Whoever wins the exchange makes the one system call. */
	if (unlikely(word & 1) && compare_exchange(&bell->word, &word, word + 1))
		futex_wake(&bell->word, FUTEX_ANYONE);
}

static inline void bell_ring_for(struct bell *bell, uint64_t offset)
{
	if (bell_is_armed(bell) && offset >= load_relaxed(&bell->first) &&
	    offset <= load_relaxed(&bell->last))
		bell_ring(bell);
}

#endif
