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

static struct lane {
	CACHE_ALIGNED struct shmemdev_ring index;
	struct shmemdev_desc descs[RING_ENTRIES];
	struct shmemdev_completion completions[RING_ENTRIES];
	uint64_t copied; /* of the descriptor at cq_tail */
} * lanes;

static uint32_t kicks;
static bool must_return;
/* The high ring's bytes less the normal ring's, weighted by their shares, while both had work. */
static int64_t lead;

static int thread_open(struct ring rings[SHMEMDEV_PRIORITIES])
{
	lanes = aligned_alloc(_Alignof(struct lane), SHMEMDEV_PRIORITIES * sizeof(*lanes));
	if (!lanes)
		return -ENOMEM;
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++) {
		lanes[i].index = (struct shmemdev_ring){ 0 };
		lanes[i].copied = 0;
		rings[i] = (struct ring){ &lanes[i].index, lanes[i].descs, lanes[i].completions,
					  RING_ENTRIES };
	}
	must_return = false;
	return 0;
}

static bool has_work(int priority)
{
	struct shmemdev_ring *index = &lanes[priority].index;

	/* Pairs with the release in publish() in queue.c. */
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
		/* A full barrier: pairs with the raising of @sleepers in queue_wait(). */
		exchange(&lane->index.cq_tail, tail + 1);
		*report |= load_ordered(&lane->index.sleepers) != 0;
	}
	return bytes + DESC_COST;
}

static bool work(bool *report)
{
	bool high = has_work(HIGH), normal = has_work(NORMAL);
	const int64_t weight = SHMEMDEV_NORMAL_SHARE - 1;

	if (high && (!normal || lead < weight * SHMEMDEV_ENGINE_CHUNK))
		lead += (int64_t)advance(&lanes[HIGH], report);
	else if (normal)
		lead -= weight * (int64_t)advance(&lanes[NORMAL], report);
	if (!high || !normal)
		lead = 0;
	return high || normal;
}

static void set_flags(uint32_t flags)
{
	for (int i = 0; i < SHMEMDEV_PRIORITIES; i++)
		store_relaxed(&lanes[i].index.engine_flags, flags);
}

static void sleep_until_kicked(void)
{
	uint32_t seen = load_ordered(&kicks);

	set_flags(SHMEMDEV_RING_NEED_KICK);
	full_fence(); /* pairs with the one in publish() */
	if (!has_work(HIGH) && !has_work(NORMAL) && !load_ordered(&must_return))
		futex_wait(&kicks, seen, clock_now() + 3600 * SEC, FUTEX_ANYONE);
	set_flags(0);
}

static int thread_run(uint64_t spin_ns)
{
	uint64_t idle_since = 0;
	bool report = false;

	while (!report && !(load_relaxed(&must_return) && exchange(&must_return, false))) {
		if (work(&report)) {
			idle_since = 0;
		} else if (!idle_since) {
			idle_since = clock_now();
		} else if (clock_now() - idle_since < spin_ns) {
			cpu_relax();
		} else {
			sleep_until_kicked();
			idle_since = 0;
		}
	}
	return 0;
}

static int thread_kick(bool to_return)
{
	if (to_return)
		__atomic_store_n(&must_return, true, __ATOMIC_SEQ_CST);
	/* Further submissions need not kick while the worker is on its way. */
	set_flags(0);
	fetch_add(&kicks, 1);
	futex_wake(&kicks, FUTEX_ANYONE);
	return 0;
}

static void thread_close(void)
{
	free(lanes);
}

const struct engine thread_engine = { thread_open, thread_run, thread_kick, thread_close };
