// SPDX-License-Identifier: MIT
/* The engine of the memfd backend. Only the library writes these rings, so nothing is validated. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/copy.h"
#include "base/futex.h"
#include "engine/engine.h"

#define RING_ENTRIES 1024
#define NORMAL SHMEMDEV_PRIORITY_NORMAL
#define HIGH SHMEMDEV_PRIORITY_HIGH
/* What a descriptor costs besides its bytes, so that a flood of small ones is budgeted too. */
#define DESC_COST 256

struct lane {
	CACHE_ALIGNED struct shmemdev_ring index;
	struct shmemdev_desc descs[RING_ENTRIES];
	struct shmemdev_completion completions[RING_ENTRIES];
	uint64_t copied; /* of the descriptor at cq_tail */
};

struct lanes {
	struct lane lane[SHMEMDEV_PRIORITIES];
	uint32_t kicks;
	bool must_return;
	/* The high ring's bytes less the normal ring's, weighted by their shares, while both had work */
	CACHE_ALIGNED int64_t lead;
};

static int thread_open(void **state, int fd, struct ring rings[SHMEMDEV_PRIORITIES])
{
	struct lanes *lanes = aligned_alloc(_Alignof(struct lanes), sizeof(*lanes));

	(void)fd;
	if (!lanes)
		return -ENOMEM;
	memset(lanes, 0, sizeof(*lanes));
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
		rings[i] = (struct ring){ &lanes->lane[i].index, lanes->lane[i].descs,
					  lanes->lane[i].completions, RING_ENTRIES };
	*state = lanes;
	return 0;
}

static bool has_work(struct lanes *lanes, int priority)
{
	struct shmemdev_ring *index = &lanes->lane[priority].index;

	/* Pairs with the release in publish() in submit.c. */
	return load_acquire(&index->sq_tail) != index->cq_tail;
}

/* Does a chunk of the lane's first descriptor. Doing them in order is all that a fence needs. */
static size_t advance(struct lane *lane, bool *report)
{
	uint32_t tail = lane->index.cq_tail;
	const struct shmemdev_desc *desc = &lane->descs[tail % RING_ENTRIES];
	size_t bytes = min_u64(desc->length - lane->copied, SHMEMDEV_ENGINE_CHUNK);
	char *dest = (char *)(uintptr_t)desc->dest;

	if (desc->opcode == SHMEMDEV_OP_COPY)
		copy_bytes(dest + lane->copied, (char *)(uintptr_t)desc->source + lane->copied,
			   bytes);
	else if (desc->opcode != SHMEMDEV_OP_FENCE)
		atomic_apply(desc->opcode == SHMEMDEV_OP_SIGNAL_ADD ? OP_ADD : OP_SWAP, dest, bytes,
			     desc->source, 0);
	lane->copied += bytes;
	if (lane->copied == desc->length) {
		lane->copied = 0;
		lane->completions[tail % RING_ENTRIES] =
			(struct shmemdev_completion){ desc->cookie };
		*report = desc->flags & SHMEMDEV_DESC_RETURN;
		/* A full barrier: pairs with the raising of @sleepers in advance() in submit.c. */
		exchange(&lane->index.cq_tail, tail + 1);
		*report |= load_ordered(&lane->index.sleepers) != 0;
	}
	return bytes + DESC_COST;
}

static bool work(struct lanes *lanes, bool *report)
{
	bool high = has_work(lanes, HIGH), normal = has_work(lanes, NORMAL);
	const int64_t weight = SHMEMDEV_NORMAL_SHARE - 1;

	if (high && (!normal || lanes->lead < weight * SHMEMDEV_ENGINE_CHUNK))
		lanes->lead += (int64_t)advance(&lanes->lane[HIGH], report);
	else if (normal)
		lanes->lead -= weight * (int64_t)advance(&lanes->lane[NORMAL], report);
	if (!high || !normal)
		lanes->lead = 0;
	return high || normal;
}

static void set_flags(struct lanes *lanes, uint32_t flags)
{
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
		store_relaxed(&lanes->lane[i].index.engine_flags, flags);
}

static void sleep_until_kicked(struct lanes *lanes)
{
	uint32_t seen = load_ordered(&lanes->kicks);

	set_flags(lanes, SHMEMDEV_RING_NEED_KICK);
	full_fence(); /* pairs with the one in publish() */
	if (!has_work(lanes, HIGH) && !has_work(lanes, NORMAL) &&
	    !load_ordered(&lanes->must_return))
		futex_wait(&lanes->kicks, seen, clock_now() + 3600 * SEC, FUTEX_ANYONE);
	set_flags(lanes, 0);
}

static int thread_run(void *state, uint64_t spin_ns)
{
	struct lanes *lanes = state;
	uint64_t idle_since = 0;
	bool report = false;

	while (!report &&
	       !(load_relaxed(&lanes->must_return) && exchange(&lanes->must_return, false))) {
		if (work(lanes, &report)) {
			idle_since = 0;
		} else if (!idle_since) {
			idle_since = clock_now();
		} else if (clock_now() - idle_since < spin_ns) {
			cpu_relax();
		} else {
			sleep_until_kicked(lanes);
			idle_since = 0;
		}
	}
	return 0;
}

static int thread_kick(void *state, bool to_return)
{
	struct lanes *lanes = state;

	if (to_return)
		__atomic_store_n(&lanes->must_return, true, __ATOMIC_SEQ_CST);
	/* Further submissions need not kick while the worker is on its way. */
	set_flags(lanes, 0);
	fetch_add(&lanes->kicks, 1);
	futex_wake(&lanes->kicks, FUTEX_ANYONE);
	return 0;
}

const struct engine thread_engine = { thread_open, thread_run, thread_kick, free };
