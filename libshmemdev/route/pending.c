// SPDX-License-Identifier: MIT
/*
 * A context's unfinished ring or network traffic. While it has any, its direct path is closed, so
 * that every operation can be held against the last fence.
 */
#include "net/net.h"
#include "route/batch.h"
#include "route/route.h"

/* With no limit, a stream of small puts could keep itself on the ring for ever. */
#define FOLLOWERS 64

static void record(struct ctx *ctx, uint64_t id, bool fences)
{
	pthread_mutex_lock(&contexts.lock);
	store_relaxed(&ctx->last, max_u64(ctx->last, id));
	ctx_update(ctx);
	if (fences)
		store_relaxed(&ctx->fence, max_u64(ctx->fence, id));
	pthread_mutex_unlock(&contexts.lock);
}

static bool has_completed(const char *call, uint64_t id)
{
	return !request_advance(call, id) && request_is_done(id);
}

/* Before all that can fail: the program may then free the buffer of a get that is held. */
static void release_held(const struct ctx *ctx)
{
	if (ctx->batches)
		batch_flush(ctx);
}

/* Returns whether nothing is pending on the ring. */
static bool settle(const char *call, struct ctx *ctx)
{
	uint64_t last = load_acquire(&ctx->last);

	if (!last || !has_completed(call, last))
		return !last;
	pthread_mutex_lock(&contexts.lock);
	if (ctx->last == last) {
		/* Releases pass the engine's work on to the threads that find these clear. */
		store_relaxed(&ctx->to_self, false);
		store_release(&ctx->last, 0);
		store_release(&ctx->fence, 0);
		ctx_update(ctx);
	}
	pthread_mutex_unlock(&contexts.lock);
	return true;
}

void pending_add(struct ctx *ctx, uint64_t id, bool to_self)
{
	record(ctx, id, false);
	if (to_self)
		store_relaxed(&ctx->to_self, true);
}

void pending_add_remote(struct ctx *ctx)
{
	/* Pairs with complete_remote(): it sees our operation, or we see its clearing. */
	full_fence();
	if (load_relaxed(&ctx->remote))
		return;
	pthread_mutex_lock(&contexts.lock);
	store_relaxed(&ctx->remote, true);
	ctx_update(ctx);
	pthread_mutex_unlock(&contexts.lock);
}

static uint32_t deaths_so_far(const struct job *job)
{
	return load_acquire(&job->file.head->status.deaths);
}

void pending_add_get(struct ctx *ctx)
{
	uint32_t none = 0;

	if (!load_relaxed(&ctx->getting))
		compare_exchange(&ctx->getting, &none, deaths_so_far(ctx->job) + 1);
}

/* A barrier may have taken the network's error, so any death since the gets began counts against them. */
static int complete_remote(const char *call, struct ctx *ctx)
{
	uint32_t getting = load_relaxed(&ctx->getting) ? exchange(&ctx->getting, 0) : 0;
	int err = net_complete(ctx->job, call, ctx, SHMEMX_NO_DEADLINE);

	if (err == SHMEMX_ERR_PE_FAILED)
		err = 0;
	if (!err && getting && deaths_so_far(ctx->job) >= getting)
		err = job_lost_pe(ctx->job, call, death_victim(ctx->job, getting), 0);
	if (err || !load_relaxed(&ctx->remote))
		return err;
	pthread_mutex_lock(&contexts.lock);
	if (exchange(&ctx->remote, false) && !net_is_complete(ctx->job, ctx))
		store_relaxed(&ctx->remote, true);
	ctx_update(ctx);
	pthread_mutex_unlock(&contexts.lock);
	return 0;
}

int pending_expect_stores(struct job *job, const char *call)
{
	/* An earlier fence may only have been queued. */
	if (!load_relaxed(&job->stores_expected) && !exchange(&job->stores_expected, true))
		return rings_drain(job, call);
	return 0;
}

bool pending_blocks_direct(const char *call, struct ctx *ctx)
{
	return !settle(call, ctx) && !has_completed(call, load_acquire(&ctx->fence));
}

bool pending_may_follow(struct ctx *ctx)
{
	return fetch_add(&ctx->followers, 1) < FOLLOWERS;
}

void pending_follow(struct ctx *ctx, uint64_t id)
{
	record(ctx, id, true);
}

int pending_drain(const char *call, struct ctx *ctx)
{
	int err;

	release_held(ctx);
	err = complete_remote(call, ctx);
	if (err || settle(call, ctx))
		return err;
	if (request_wait(call, load_acquire(&ctx->last)))
		return JOB_FAILED;
	settle(call, ctx);
	return 0;
}

int pending_fence(const char *call, struct ctx *ctx)
{
	PROFILE_SPAN(ctx->job, call, PROFILE_OTHER, 0);
	struct chain chain;
	uint64_t id;

	release_held(ctx);
	net_fence(ctx->job);
	if (settle(call, ctx))
		return 0;
	/* A fence orders the program's own stores too, and nothing but waiting holds those back. */
	if (ctx->orders_stores &&
	    (load_relaxed(&ctx->job->stores_expected) || load_relaxed(&ctx->to_self)))
		return pending_drain(call, ctx);
	chain_begin(&chain, ctx->job, call, ctx->priority);
	chain_add(&chain, SHMEMDEV_OP_FENCE, NULL, 0, 0);
	if (chain_submit(&chain, &id))
		return JOB_FAILED;
	record(ctx, id, true);
	store_relaxed(&ctx->followers, 0);
	return 0;
}

int pending_quiet(const char *call, struct ctx *ctx)
{
	PROFILE_SPAN(ctx->job, call, PROFILE_OTHER, 0);

	return pending_drain(call, ctx);
}

int pending_complete(const char *call, struct ctx *ctx)
{
	release_held(ctx);
	if (!settle(call, ctx) || !net_is_complete(ctx->job, ctx) || load_relaxed(&ctx->remote)) {
		PROFILE_SPAN(ctx->job, call, PROFILE_COLLECTIVE, 0);

		profile_uncount();
		return pending_drain(call, ctx);
	}
	return 0;
}
