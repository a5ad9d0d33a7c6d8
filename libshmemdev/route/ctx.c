// SPDX-License-Identifier: MIT
#include "route/ctx.h"

#include "route/batch.h"
#include "route/route.h"
#include "shmemx.h"

struct contexts contexts;
struct shmemx_direct shmemx_direct_v1[SHMEMX_DIRECT_PES];

/* Keeps the table that -DSHMEMX_INLINE code reads in step with the default context. */
static void update_inlined(const struct peer *peers, unsigned int direct)
{
	direct = (unsigned int)min_u64(direct, SHMEMX_DIRECT_PES);
	for (unsigned int pe = direct; pe < contexts.inlined_open; pe++)
		store_relaxed(&shmemx_direct_v1[pe].limit, 0);
	for (unsigned int pe = 0; pe < direct; pe++) {
		struct shmemx_direct *entry = &shmemx_direct_v1[pe];

		entry->start = (uintptr_t)peers[pe].direct[SEGMENT_HEAP].start;
		entry->base = peers[pe].direct[SEGMENT_HEAP].base;
		entry->sleeps = &peers[pe].bell->word;
		/* Pairs with the load in shmemdev_reach(). */
		store_release(&entry->limit, peers[pe].direct[SEGMENT_HEAP].limit);
	}
	contexts.inlined_open = direct;
}

static void set_direct(struct ctx *ctx, unsigned int reading, unsigned int writing)
{
	if (ctx == ctx_of(SHMEM_CTX_DEFAULT) && reading != ctx->direct[READING] &&
	    load_relaxed(&contexts.inlined))
		update_inlined(ctx->peers, reading);
	/* These pair with route_admits(), and pass on the work of the engine. */
	store_release(&ctx->direct[READING], reading);
	store_release(&ctx->direct[WRITING], writing);
}

/* A read may be a poll for the answer to what another context holds back. */
void ctx_update(struct ctx *ctx)
{
	bool closed = !ctx->job || ctx->job->checked || ctx->job->profiler || ctx->last;
	unsigned int open = closed ? 0 : (unsigned int)ctx->npes;
	unsigned int direct = ctx->batches || ctx->remote ? 0 : open;

	set_direct(ctx, contexts.batching ? 0 : direct, direct);
	store_release(&ctx->holds, ctx->batches ? open : 0); /* pairs with batch_admits() */
	/* Pairs with completes_here() in api/batched.c. */
	store_release(&ctx->only_holds, ctx->batches && !closed && !ctx->remote);
}

struct ctx *ctx_create(struct job *job, shmem_team_t team, const struct peer *peers, int npes,
		       long options)
{
	size_t slot = (uintptr_t)SHMEM_CTX_DEFAULT + (team != SHMEM_TEAM_WORLD);
	struct ctx *ctx = NULL;

	pthread_mutex_lock(&contexts.lock);
	while (slot < CTX_SLOTS && contexts.table[slot].job)
		slot++;
	if (slot < CTX_SLOTS) {
		ctx = &contexts.table[slot];
		*ctx = (struct ctx){
			.peers = peers,
			.offload_bytes = job->offload_bytes,
			.job = job,
			.npes = npes,
			.team = team,
			.priority = options & SHMEMX_CTX_HIGH_PRIORITY ? SHMEMDEV_PRIORITY_HIGH :
									 SHMEMDEV_PRIORITY_NORMAL,
			.maker = options & SHMEM_CTX_PRIVATE ? __builtin_thread_pointer() : NULL,
			.orders_stores = !(options & SHMEM_CTX_NOSTORE),
		};
		if (job->batches)
			batch_switch(ctx, true);
		else
			ctx_update(ctx);
		contexts.slots_touched = max_u64(contexts.slots_touched, slot + 1);
	}
	pthread_mutex_unlock(&contexts.lock);
	return ctx;
}

int ctx_destroy(const char *call, struct ctx *ctx)
{
	int err;

	batch_end(ctx);
	err = job_error(ctx->job) ?: route_quiet(call, ctx);
	pthread_mutex_lock(&contexts.lock);
	set_direct(ctx, 0, 0);
	*ctx = (struct ctx){ 0 };
	pthread_mutex_unlock(&contexts.lock);
	return err;
}

int ctx_destroy_on_team(const char *call, shmem_team_t team)
{
	int err = 0;

	pthread_mutex_lock(&contexts.lock);
	for_each_ctx(ctx) {
		if (!ctx->job || ctx->team != team)
			continue;
		pthread_mutex_unlock(&contexts.lock);
		err |= ctx_destroy(call, ctx);
		pthread_mutex_lock(&contexts.lock);
	}
	pthread_mutex_unlock(&contexts.lock);
	return err;
}

void ctx_close_all(void)
{
	contexts.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	contexts.batching = 0;
	for_each_ctx(ctx) {
		ctx->batches = false;
		ctx->holds = 0;
		ctx->only_holds = false;
		ctx->job = NULL;
		set_direct(ctx, 0, 0);
	}
}

const struct peer *ctx_peer(const char *call, const struct ctx *ctx, int pe)
{
	if (pe >= 0 && pe < ctx->npes)
		return &ctx->peers[pe];
	job_fail(ctx->job, call, "PE %d is out of range (the %s has %d PE%s)", pe,
		 ctx->peers == ctx->job->ctx->peers ? "job" : "context's team", ctx->npes,
		 ctx->npes == 1 ? "" : "s");
	return NULL;
}
