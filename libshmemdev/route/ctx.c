// SPDX-License-Identifier: MIT
#include "route/ctx.h"

#include <pthread.h>

#include "progress/wait.h"
#include "route/batch.h"
#include "route/inlined.h"
#include "route/route.h"
#include "shmemx.h"

struct ctx ctx_table[CTX_SLOTS];

/* Guards the taking and freeing of slots; no transfer takes it. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t slots_touched;

void ctx_set_direct(struct ctx *ctx, unsigned int direct)
{
	if (ctx == ctx_of(SHMEM_CTX_DEFAULT) && direct != ctx->direct)
		inlined_follow(ctx->peers, direct);
	store_release(&ctx->direct, direct);
}

void ctx_reopen(struct ctx *ctx)
{
	bool closed = self.checked || profile || ctx->batch || ctx->remote;

	ctx_set_direct(ctx, closed ? 0 : (unsigned int)ctx->npes);
}

shmem_ctx_t ctx_create(shmem_team_t team, const struct peer *peers, int npes, long options)
{
	size_t slot = 1;

	pthread_mutex_lock(&table_lock);
	while (slot < CTX_SLOTS && ctx_table[slot].npes)
		slot++;
	if (slot < CTX_SLOTS) {
		ctx_table[slot] = (struct ctx){
			.npes = npes,
			.peers = peers,
			.team = team,
			.priority = options & SHMEMX_CTX_HIGH_PRIORITY ? SHMEMDEV_PRIORITY_HIGH :
									 SHMEMDEV_PRIORITY_NORMAL,
			.is_private = options & SHMEM_CTX_PRIVATE,
			.orders_stores = !(options & SHMEM_CTX_NOSTORE),
		};
		ctx_reopen(&ctx_table[slot]);
		slots_touched = max_u64(slots_touched, slot + 1);
	}
	pthread_mutex_unlock(&table_lock);
	return (shmem_ctx_t)(slot % CTX_SLOTS);
}

void ctx_destroy(const char *call, struct ctx *ctx)
{
	batch_stop(ctx);
	route_quiet(call, ctx);
	ctx_set_direct(ctx, 0);
	pthread_mutex_lock(&table_lock);
	*ctx = (struct ctx){ 0 };
	pthread_mutex_unlock(&table_lock);
}

static struct ctx *find_on_team(shmem_team_t team, size_t from)
{
	struct ctx *found = NULL;

	pthread_mutex_lock(&table_lock);
	for (size_t slot = from; !found && slot < slots_touched; slot++)
		if (ctx_table[slot].team == team)
			found = &ctx_table[slot];
	pthread_mutex_unlock(&table_lock);
	return found;
}

void ctx_destroy_on_team(const char *call, shmem_team_t team)
{
	for (struct ctx *ctx = ctx_table; (ctx = find_on_team(team, (size_t)(ctx - ctx_table)));)
		ctx_destroy(call, ctx);
}

void ctx_close_all(void)
{
	for (size_t slot = 0; slot < slots_touched; slot++) {
		ctx_table[slot].batch = NULL;
		ctx_set_direct(&ctx_table[slot], 0);
	}
	wait_prelude = NULL;
}

void ctx_require(const char *call, const struct ctx *ctx)
{
	self_require_running(call);
	if (ctx == ctx_of(SHMEM_CTX_INVALID))
		self_fail(call, "the context is SHMEM_CTX_INVALID");
	if (!ctx->npes)
		self_fail(call, "the context was destroyed, or never created");
}

const struct peer *ctx_require_peer(const char *call, const struct ctx *ctx, int pe)
{
	ctx_require(call, ctx);
	if (pe < 0 || pe >= ctx->npes)
		self_fail(call, "PE %d is out of range (the %s has %d PE%s)", pe,
			  ctx->team == SHMEM_TEAM_WORLD ? "job" : "context's team", ctx->npes,
			  ctx->npes == 1 ? "" : "s");
	return &ctx->peers[pe];
}
