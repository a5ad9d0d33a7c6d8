// SPDX-License-Identifier: MIT
/*
 * A queue's entries are done by its owner as a rule, and now and then by another thread, the thief.
 * The owner excludes thieves with no locked instruction: it sets @busy, and goes ahead unless it
 * finds the queue @guarded. A thief takes the lock, sets @guarded, has the kernel run a fence in all
 * threads, and waits until @busy is clear. So one of the two sees the other.
 *
 * That fence is dear, and one theft is a sign of more. The queue therefore stays guarded for the
 * owner's next GUARDED_TURNS turns, in which both sides just take the lock. It stays so for good
 * where the kernel has no membarrier().
 */
#include "route/batch.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "net/net.h"

/*
 * How many entries stay when room is made. With fewer, a line from memory comes too late. With more,
 * another PE takes a contended line back before its turn.
 */
#define LAG 24
_Static_assert(LAG + BATCH_BURST <= BATCH_ENTRIES, "a burst must fit behind those that stay");

#define GUARDED_TURNS 256
/* A thief may have taken the CPU from the owner that it waits for. */
#define THIEF_NAP (20 * USEC)
/* Far longer than a store takes to leave its CPU */
#define FENCE_NAP (200 * USEC)

struct batches batches = { .lock = PTHREAD_MUTEX_INITIALIZER };
THREAD_LOCAL struct batch *own_batches[BATCH_USES];

static struct {
	pthread_once_t once;
	pthread_key_t at_thread_exit;
	bool has_key, has_membarrier;
} setup = { PTHREAD_ONCE_INIT };

static long membarrier(int command)
{
	int saved = errno;
	long result = syscall(SYS_membarrier, command, 0, 0);

	errno = saved;
	return result;
}

/* Registering waits for the kernel's other CPUs, so a process that needs no fence never does. */
bool batch_fence_threads(void)
{
	uint32_t never = 0;

	if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
	    (!membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
	     !membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)))
		return true;
	futex_wait(&never, 0, clock_now() + FENCE_NAP, FUTEX_ANYONE);
	return false;
}

/* memcpy() may write a byte twice, and any word may be a flag: see copy_bytes(). */
static NOINLINE void copy_words(char *dest, const char *source, size_t bytes)
{
	size_t at = 0;

	for (; at + 8 <= bytes; at += 8)
		memcpy(dest + at, source + at, 8);
	if (at < bytes)
		copy_tiny(dest + at, source + at, bytes - at);
}

ALWAYS_INLINE void copy_held(char *dest, const char *source, size_t bytes)
{
	if (__builtin_constant_p(bytes))
		memcpy(dest, source, bytes);
	else
		copy_words(dest, source, bytes);
}

/* Does @entry, with any additions to the same word that follow it. Returns the next to do. */
ALWAYS_INLINE const struct deferred *update(const struct deferred *entry,
					    const struct deferred *end, uint32_t form)
{
	const struct peer *peer = entry->peer;
	struct bell *bell = peer->bell;
	uint64_t operand = entry->operand;
	char *there = entry->there;

	for (entry++; FORM_KIND(form) == OP_ADD && entry < end && unlikely(entry->there == there) &&
		      entry->form == form;
	     entry++)
		operand += entry->operand;
	atomic_apply(FORM_KIND(form), there, FORM_BYTES(form), operand, 0);
	if (bell_is_armed(bell))
		peer_wake_direct(peer, there);
	return entry;
}

/* Does the entries from @entry on that have its @form. Returns the next. */
ALWAYS_INLINE const struct deferred *perform_run(const struct deferred *entry,
						 const struct deferred *end, uint32_t form)
{
	do {
		if (FORM_KIND(form) == OP_PUT) {
			copy_held(entry->there, entry->data, FORM_BYTES(form));
			entry++;
		} else if (FORM_KIND(form) == OP_GET) {
			copy_bytes(entry->dest, entry->there, FORM_BYTES(form));
			entry++;
		} else {
			entry = update(entry, end, form);
		}
	} while (likely(entry < end) && likely(entry->form == form));
	return entry;
}

static NOINLINE const struct deferred *perform_rare(const struct deferred *entry,
						    const struct deferred *end)
{
	return perform_run(entry, end, entry->form);
}

/* Programs repeat one operation, so each common form has a loop in which it is a constant. */
ALWAYS_INLINE const struct deferred *perform(const struct deferred *entry,
					     const struct deferred *end)
{
#define LOOP_FOR(kind, bytes)   \
	case FORM(kind, bytes): \
		return perform_run(entry, end, FORM(kind, bytes))

	switch (entry->form) {
		LOOP_FOR(OP_PUT, 4);
		LOOP_FOR(OP_PUT, 8);
		LOOP_FOR(OP_GET, 4);
		LOOP_FOR(OP_GET, 8);
		LOOP_FOR(OP_ADD, 4);
		LOOP_FOR(OP_ADD, 8);
		LOOP_FOR(OP_OR, 8);
		LOOP_FOR(OP_XOR, 8);
	default:
		return perform_rare(entry, end);
	}
}

/* The caller has excluded all others. A thief may have gone past @end already. */
static void perform_until(struct batch *batch, uint64_t end)
{
	uint64_t at = batch->tail;

	while (at < end) {
		size_t first = at % BATCH_ENTRIES, count = min_u64(end - at, BATCH_ENTRIES - first);
		const struct deferred *entry = batch->queue + first, *last = entry + count;

		do
			entry = perform(entry, last);
		while (entry < last);
		at += count;
	}
	get_done();
	/* Pairs with batch_is_empty(), and with batch_attend(), after which the entries are used again. */
	store_release(&batch->tail, at);
}

static NOINLINE void perform_guarded(struct batch *batch, uint64_t end)
{
	pthread_mutex_lock(&batch->lock);
	perform_until(batch, end);
	store_relaxed(&batch->guarded, batch->guarded - setup.has_membarrier);
	pthread_mutex_unlock(&batch->lock);
}

static void perform_own(struct batch *batch, uint64_t end)
{
	bool guarded;

	store_relaxed(&batch->busy, 1);
	/* Pairs with batch_fence_threads() in batch_steal(). */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	guarded = load_acquire(&batch->guarded);
	if (likely(!guarded))
		perform_until(batch, end);
	store_release(&batch->busy, 0); /* pairs with batch_steal() */
	if (unlikely(guarded))
		perform_guarded(batch, end);
}

void batch_steal(struct batch *batch)
{
	pthread_mutex_lock(&batch->lock);
	if (!exchange(&batch->guarded, GUARDED_TURNS)) {
		batch_fence_threads();
		while (load_acquire(&batch->busy))
			futex_wait(&batch->busy, 1, clock_now() + THIEF_NAP, FUTEX_ANYONE);
	}
	perform_until(batch, load_acquire(&batch->head)); /* pairs with batch_add() */
	pthread_mutex_unlock(&batch->lock);
}

void batch_attend(struct batch *batch)
{
	uint64_t head = batch->head;

	if (head - load_acquire(&batch->tail) > LAG)
		perform_own(batch, head - LAG);
	bell_ring(&batches.sweeper);
}

static NOINLINE void empty_all(enum batch_use use)
{
	for_each_batch(batch, use) {
		if (batch_is_empty(batch))
			continue;
		if (batch == own_batches[use])
			perform_own(batch, batch->head);
		else
			batch_steal(batch);
	}
}

ALWAYS_INLINE void empty_own(enum batch_use use)
{
	struct batch *batch = own_batches[use];

	if (batch && !batch_is_empty(batch))
		perform_own(batch, batch->head);
}

/* This is wait_flush. */
static void flush_observable(void)
{
	empty_own(BATCH_PRIVATE);
	for_each_batch(batch, BATCH_SHARED)
		if (!batch_is_empty(batch)) {
			empty_all(BATCH_SHARED);
			return;
		}
}

/* Programs do hand private contexts to other threads, although the standard forbids it. */
static NOINLINE void flush_among_many(const struct ctx *ctx)
{
	if (ctx->maker && unlikely(batch_use_of(ctx) != BATCH_PRIVATE))
		empty_all(BATCH_PRIVATE);
	flush_observable();
}

void batch_flush(const struct ctx *ctx)
{
	struct batch *only = load_acquire(&batches.only); /* pairs with adopt() */

	if (unlikely(!only) || unlikely(only != own_batches[BATCH_SHARED]))
		flush_among_many(ctx);
	else if (!batch_is_empty(only))
		perform_own(only, only->head);
}

static void give_up(void *unused)
{
	(void)unused;
	for (int use = 0; use < BATCH_USES; use++) {
		empty_own((enum batch_use)use);
		if (own_batches[use])
			store_release(&own_batches[use]->owned, false); /* pairs with adopt() */
		own_batches[use] = NULL;
	}
}

static void set_up(void)
{
	long commands = membarrier(MEMBARRIER_CMD_QUERY);

	setup.has_membarrier = commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	setup.has_key = !pthread_key_create(&setup.at_thread_exit, give_up);
}

/* NULL if something is lacking. The thread's operations are then done at once, which is as right. */
static COLD struct batch *adopt(enum batch_use use)
{
	struct batch *made;

	pthread_once(&setup.once, set_up);
	if (!setup.has_key || pthread_setspecific(setup.at_thread_exit, &setup))
		return NULL;
	for_each_batch(batch, use)
		if (!load_relaxed(&batch->owned) && !exchange(&batch->owned, true))
			return batch;
	made = aligned_alloc(_Alignof(struct batch), sizeof(*made));
	if (!made)
		return NULL;
	*made = (struct batch){ .guarded = !setup.has_membarrier,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.owned = true };
	pthread_mutex_lock(&batches.lock);
	/* These pair with the loads of whoever looks for held operations. */
	store_release(&batches.only,
		      batches.all[BATCH_SHARED] || batches.all[BATCH_PRIVATE] ? NULL : made);
	made->next = batches.all[use];
	store_release(&batches.all[use], made);
	pthread_mutex_unlock(&batches.lock);
	return made;
}

static void equip_thread(const struct ctx *ctx)
{
	enum batch_use use = batch_use_of(ctx);

	if (!own_batches[use] && load_relaxed(&ctx->holds) && !thread_is_ours())
		own_batches[use] = adopt(use);
}

void batch_step_aside(const struct ctx *ctx)
{
	batch_flush(ctx);
	equip_thread(ctx);
}

void batch_switch(struct ctx *switched, bool on)
{
	switched->batches = on;
	contexts.batching += on ? 1 : -1;
	ctx_update(switched);
	equip_thread(switched);
	if (contexts.batching != on)
		return;
	store_relaxed(&wait_flush, on ? flush_observable : NULL);
	for_each_ctx(ctx)
		ctx_update(ctx);
}

static void lock_and_switch(struct ctx *ctx, bool on)
{
	pthread_mutex_lock(&contexts.lock);
	batch_switch(ctx, on);
	pthread_mutex_unlock(&contexts.lock);
}

void batch_start(struct ctx *ctx)
{
	if (!ctx->batches && !ctx->job->checked && !ctx->job->profiler)
		lock_and_switch(ctx, true);
	equip_thread(ctx);
}

static void finish(struct ctx *ctx, bool goes_on)
{
	if (!ctx->batches)
		return;
	batch_flush(ctx);
	net_push(ctx->job);
	if (!goes_on)
		lock_and_switch(ctx, false);
}

void batch_stop(struct ctx *ctx)
{
	finish(ctx, ctx->job->batches);
}

void batch_end(struct ctx *ctx)
{
	finish(ctx, false);
}

void batches_forget_parent(void)
{
	batches = (struct batches){ .lock = PTHREAD_MUTEX_INITIALIZER };
	memset(own_batches, 0, sizeof(own_batches));
	wait_flush = NULL;
	sweeper_forget_parent();
}
