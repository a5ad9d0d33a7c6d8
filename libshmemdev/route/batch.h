/* SPDX-License-Identifier: MIT */
/*
 * Batches. On a context that batches, a small put, a small non-blocking get or a non-fetching atomic
 * starts a prefetch and joins a queue, whose oldest entries are done when it fills, so that cache
 * misses overlap. A context batches during a session, or all its life with SHMEMDEV_BATCH.
 *
 * The queues belong to threads and not to contexts, so only one thread ever adds to a queue. Each
 * has two: one for the private contexts that it has made, and one for all others. Whatever could
 * observe a held operation first empties the caller's private queue and every thread's shared one.
 * That is any other operation, a fence, a quiet, a wait, a test, a lock or a collective. With
 * SHMEMDEV_BATCH, the thread of sweeper.c also empties the queues that have stood still.
 */
#ifndef SHMEMDEV_BATCH_H
#define SHMEMDEV_BATCH_H

#include "base/copy.h"
#include "route/ctx.h"

#define BATCH_ENTRIES 64
#define BATCH_BURST 16 /* how many are done at once, to make room */
#define BATCH_BYTES 32 /* of a put or a get */

/* An enum op_kind and a length in one number, so that one comparison tells two operations apart */
#define FORM(kind, bytes) ((uint32_t)(kind)*256 + (uint32_t)(bytes))
#define FORM_KIND(form) ((enum op_kind)((form) / 256))
#define FORM_BYTES(form) ((form) % 256)

struct deferred {
	_Alignas(64) char *there;
	uint32_t form;
	union {
		char data[BATCH_BYTES]; /* of a put */
		void *dest; /* of a get */
		struct {
			uint64_t operand;
			/* In the table of a team, whose contexts end first and empty the queues */
			const struct peer *peer;
		};
	};
};

enum batch_use {
	BATCH_SHARED,
	BATCH_PRIVATE,
	BATCH_USES
};

struct batch {
	struct deferred queue[BATCH_ENTRIES];
	/* How many entries have been added, and how many done. Each is released after that work. */
	uint64_t head, tail;
	uint64_t swept; /* @head at the sweeper's last look */

	/* Who may do entries: see batch.c */
	uint32_t busy;
	unsigned int guarded;
	pthread_mutex_t lock;

	bool owned;
	struct batch *next;
};

struct batches {
	/* Lists that only grow, so readers need no lock. A new thread takes over a dead one's queues. */
	struct batch *all[BATCH_USES];
	struct batch *only; /* NULL unless the process has exactly one queue, as most do */
	pthread_mutex_t lock; /* for adding a queue */
	struct bell sweeper; /* armed while that sleeps with no time limit */
};

extern HIDDEN struct batches batches;
/* NULL until the thread has made a context batch, or has had an operation that was not held */
extern HIDDEN THREAD_LOCAL struct batch *own_batches[BATCH_USES];

/* The load pairs with adopt() in batch.c. */
#define for_each_batch(batch, use) \
	for (struct batch *batch = load_acquire(&batches.all[use]); batch; batch = batch->next)

/* With the lock of the contexts: makes @ctx start or stop batching. */
void batch_switch(struct ctx *ctx, bool on);
/* A session's start and stop, and the end of a context */
void batch_start(struct ctx *ctx);
void batch_stop(struct ctx *ctx);
void batch_end(struct ctx *ctx);
/* In a forked child, which must not repeat what its parent holds */
void batches_forget_parent(void);

/* Does what any thread has left in a queue for @ctx. */
void batch_flush(const struct ctx *ctx);
/* The same for route_slow(), which also gives the thread its queue. */
void batch_step_aside(const struct ctx *ctx);
/* Does the entries of another thread's queue. */
void batch_steal(struct batch *batch);
/* Makes room for the next burst if that is due, and wakes the sweeper. */
void batch_attend(struct batch *batch);
/* Is a full fence in every thread of the process. If the kernel cannot, it naps and returns false. */
bool batch_fence_threads(void);

/* In sweeper.c. The first starts the thread if the job has SHMEMDEV_BATCH. */
int sweeper_open(struct job *job, const char *call);
void sweeper_close(struct job *job);
/* As the process exits: waits, for a second at most, until what is held now has been done. */
void sweeper_await(void);
void sweeper_forget_parent(void);

/* Pairs with batch_add() and perform_until(). */
ALWAYS_INLINE bool batch_is_empty(const struct batch *batch)
{
	return load_acquire(&batch->head) == load_acquire(&batch->tail);
}

ALWAYS_INLINE enum batch_use batch_use_of(const struct ctx *ctx)
{
	return ctx->maker == __builtin_thread_pointer() ? BATCH_PRIVATE : BATCH_SHARED;
}

/* The load pairs with ctx_update(). */
ALWAYS_INLINE bool batch_admits(const struct ctx *ctx, int pe)
{
	return likely((unsigned int)pe < load_acquire(&ctx->holds));
}

/* route_is_direct() for a context that batches */
ALWAYS_INLINE bool batch_reaches(const struct ctx *ctx, int pe, const void *address, size_t bytes,
				 char **there)
{
	return batch_admits(ctx, pe) &&
	       peer_reach(&ctx->peers[(unsigned int)pe], address, bytes, there);
}

/* The same for an operation that is not held: it empties the queues, for the caller to go ahead. */
ALWAYS_INLINE bool batch_lets_pass(const struct ctx *ctx, int pe, const void *address, size_t bytes,
				   char **there)
{
	if (!batch_reaches(ctx, pe, address, bytes, there))
		return false;
	batch_flush(ctx);
	return true;
}

/* True only if nothing is held. With several queues it is false, as it does not search them. */
ALWAYS_INLINE bool batches_are_clear(void)
{
	const struct batch *only = load_acquire(&batches.only); /* pairs with adopt() */

	return likely(only) && likely(batch_is_empty(only));
}

/* The queue that an operation can join, or NULL */
ALWAYS_INLINE struct batch *batch_for(const struct ctx *ctx, int pe, const void *address,
				      size_t bytes, char **there)
{
	if (!batch_reaches(ctx, pe, address, bytes, there) || unlikely(bytes > BATCH_BYTES))
		return NULL;
	return likely(!ctx->maker) ? own_batches[BATCH_SHARED] : own_batches[batch_use_of(ctx)];
}

/* The entry to fill in before batch_add(). Only the owner writes a queue's @head. */
ALWAYS_INLINE struct deferred *batch_next(struct batch *batch, uint64_t head, uint32_t form,
					  char *there)
{
	struct deferred *entry = &batch->queue[head % BATCH_ENTRIES];

	entry->there = there;
	entry->form = form;
	return entry;
}

/* Room is made a whole burst ahead, which spares each operation a look at @tail. */
ALWAYS_INLINE void batch_add(struct batch *batch, uint64_t head)
{
	store_release(&batch->head, ++head);
	/* Pairs with batch_fence_threads() in park(): the sweeper sees the entry, or we see its bell. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(!(head % BATCH_BURST)) || unlikely(load_relaxed(&batches.sweeper.word) & 1))
		batch_attend(batch);
}

/* These return whether they have taken the operation. */

ALWAYS_INLINE bool batch_put(struct ctx *ctx, int pe, void *dest, const void *source, size_t bytes)
{
	char *there;
	struct batch *batch = batch_for(ctx, pe, dest, bytes, &there);
	uint64_t head;

	if (unlikely(!batch) || unlikely(!source))
		return false;
	head = batch->head;
	prefetch_for_write(there);
	copy_bytes(batch_next(batch, head, FORM(OP_PUT, bytes), there)->data, source, bytes);
	batch_add(batch, head);
	return true;
}

ALWAYS_INLINE bool batch_get(struct ctx *ctx, int pe, void *dest, const void *source, size_t bytes)
{
	char *there;
	struct batch *batch = batch_for(ctx, pe, source, bytes, &there);
	uint64_t head;

	if (unlikely(!batch) || unlikely(!dest))
		return false;
	head = batch->head;
	__builtin_prefetch(there);
	batch_next(batch, head, FORM(OP_GET, bytes), there)->dest = dest;
	batch_add(batch, head);
	return true;
}

ALWAYS_INLINE bool batch_atomic(struct ctx *ctx, int pe, uint32_t form, void *word,
				uint64_t operand)
{
	const struct peer *peer;
	struct deferred *entry;
	struct batch *batch;
	uint64_t head;
	char *there;

	/* A word is aligned, so the range check needs no length. */
	batch = batch_for(ctx, pe, word, 1, &there);
	if (unlikely(!batch))
		return false;
	peer = &ctx->peers[(unsigned int)pe];
	head = batch->head;
	prefetch_for_write(there);
	entry = batch_next(batch, head, form, there);
	entry->operand = operand;
	entry->peer = peer;
	batch_add(batch, head);
	return true;
}

#endif
