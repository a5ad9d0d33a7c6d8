// SPDX-License-Identifier: MIT
#include "route/pending.h"

#include <pthread.h>

#include "net/net.h"
#include "profile/profile.h"
#include "route/batch.h"

/* With no limit, a stream of small puts could keep itself on the ring for ever. */
#define FOLLOWERS 64

/* Keeps a context's @direct in step with its tickets. It is never held across a wait. */
static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;

static bool stores_expected;

static void record(struct ctx *ctx, ticket_t ticket, bool fences)
{
	pthread_mutex_lock(&state_lock);
	ctx_set_direct(ctx, 0);
	store_relaxed(&ctx->last, max_u64(ctx->last, ticket));
	if (fences)
		store_relaxed(&ctx->fence, max_u64(ctx->fence, ticket));
	pthread_mutex_unlock(&state_lock);
}

/* Returns whether nothing is pending. */
static bool settle(struct ctx *ctx)
{
	ticket_t last = load_acquire(&ctx->last);

	if (ctx->batch)
		batch_flush(ctx->batch);
	if (!last || !queue_test(last))
		return !last;
	pthread_mutex_lock(&state_lock);
	if (ctx->last == last) {
		/* Releases pass the engine's work on to the threads that find these clear. */
		store_relaxed(&ctx->to_self, false);
		store_release(&ctx->last, 0);
		store_release(&ctx->fence, 0);
		ctx_reopen(ctx);
	}
	pthread_mutex_unlock(&state_lock);
	return true;
}

void pending_add(struct ctx *ctx, ticket_t ticket, bool to_self)
{
	record(ctx, ticket, false);
	if (to_self)
		store_relaxed(&ctx->to_self, true);
}

void pending_add_remote(struct ctx *ctx)
{
	/* Pairs with complete_remote(): it sees our operation, or we see its clearing. */
	full_fence();
	if (load_relaxed(&ctx->remote))
		return;
	pthread_mutex_lock(&state_lock);
	store_relaxed(&ctx->remote, true);
	ctx_reopen(ctx);
	pthread_mutex_unlock(&state_lock);
}

/* The network does not tell contexts apart, so this waits for the others' traffic too. */
static void complete_remote(const char *call, struct ctx *ctx)
{
	net_quiet(call);
	pthread_mutex_lock(&state_lock);
	if (exchange(&ctx->remote, false) && !net_is_quiet())
		store_relaxed(&ctx->remote, true);
	if (!ctx->last)
		ctx_reopen(ctx);
	pthread_mutex_unlock(&state_lock);
}

void pending_expect_stores(const char *call)
{
	/* An earlier fence may only have been queued. */
	if (!load_relaxed(&stores_expected) && !exchange(&stores_expected, true))
		queue_drain(call);
}

bool pending_blocks_direct(struct ctx *ctx)
{
	return !settle(ctx) && !queue_test(load_acquire(&ctx->fence));
}

bool pending_may_follow(struct ctx *ctx)
{
	return fetch_add(&ctx->followers, 1) < FOLLOWERS;
}

void pending_follow(struct ctx *ctx, ticket_t ticket)
{
	record(ctx, ticket, true);
}

void pending_wait_for_fence(const char *call, struct ctx *ctx)
{
	queue_wait(call, load_acquire(&ctx->fence));
}

void pending_fence(const char *call, struct ctx *ctx)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);
	struct request request;

	ctx_require(call, ctx);
	if (hosts_are_many())
		net_fence();
	if (settle(ctx))
		return;
	/* A fence orders the program's own stores too, and nothing but waiting holds those back. */
	if (ctx->orders_stores && (load_relaxed(&stores_expected) || load_relaxed(&ctx->to_self))) {
		pending_quiet(call, ctx);
		return;
	}
	request_begin(&request, call, ctx->priority);
	request_add(&request, SHMEMDEV_OP_FENCE, NULL, 0, 0);
	record(ctx, queue_submit(&request), true);
	store_relaxed(&ctx->followers, 0);
}

void pending_quiet(const char *call, struct ctx *ctx)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);

	ctx_require(call, ctx);
	if (hosts_are_many())
		complete_remote(call, ctx);
	if (settle(ctx))
		return;
	queue_wait(call, load_acquire(&ctx->last));
	settle(ctx);
}

void pending_complete(const char *call, struct ctx *ctx)
{
	ctx_require(call, ctx);
	if (!settle(ctx) || hosts_are_many()) {
		PROFILE_SPAN(call, PROFILE_COLLECTIVE, 0);

		profile_uncount();
		pending_quiet(call, ctx);
	}
}
