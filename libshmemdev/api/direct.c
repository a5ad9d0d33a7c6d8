// SPDX-License-Identifier: MIT
/* The ways out of the direct path. */
#include "api/direct.h"

void ctx_missing(const char *call, const struct ctx *ctx)
{
	running_job(call);
	if (ctx == ctx_of(SHMEM_CTX_INVALID))
		api_fail(call, "the context is SHMEM_CTX_INVALID");
	api_fail(call, "the context was destroyed, or never created");
}

uint64_t api_route(struct ctx *ctx, int pe, struct op *op)
{
	return api_result(route_slow(ctx_live(op->call, ctx), pe, op)) ? 0 : op->result;
}

void put_routed(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		const char *call)
{
	api_route(ctx, pe, &(struct op){ OP_PUT, call, dest, source, bytes });
}

void put_nbi_routed(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	api_route(ctx, pe, &(struct op){ OP_PUT, call, dest, source, bytes, .nonblocking = true });
}

void get_routed(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		const char *call)
{
	api_route(ctx, pe, &(struct op){ OP_GET, call, dest, source, bytes });
}

void get_nbi_routed(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	api_route(ctx, pe, &(struct op){ OP_GET, call, dest, source, bytes, .nonblocking = true });
}

uint64_t atomic_routed(void *word, uint64_t operand, uint64_t cond, struct atomic_form form,
		       struct ctx *ctx, const char *call)
{
	struct op op = { form.kind,
			 call,
			 word,
			 .bytes = form.bytes,
			 .operand = operand,
			 .cond = cond,
			 .fetching = form.fetching };

	return api_route(ctx, form.pe, &op);
}

uint64_t atomic_wake(struct bell *bell, const void *word, uint64_t old, const struct ctx *ctx)
{
	peer_wake(ctx->job, bell, word);
	return old;
}

struct op signal_op(struct job *job, const char *call, uint64_t *sig_addr, uint64_t value,
		    int sig_op)
{
	if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
		api_result(job_fail(job, call,
				    "sig_op is %d, not SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD",
				    sig_op));
	return (struct op){ sig_op == SHMEM_SIGNAL_ADD ? OP_ADD : OP_SWAP, call, sig_addr,
			    .bytes = sizeof(value), .operand = value };
}

void fence_routed(const char *call, struct ctx *ctx)
{
	api_result(pending_fence(call, ctx_live(call, ctx)));
}

void quiet_routed(const char *call, struct ctx *ctx)
{
	api_result(route_quiet(call, ctx_live(call, ctx)));
}

struct job *completed_job(const char *call)
{
	struct job *job = running_job(call);

	wait_prepare();
	api_result(route_complete(call, job->ctx));
	return job;
}

/* Code that is loaded after shmem_init calls the library, until the path is next opened. */
void shmemx_direct_v1_use(void)
{
	store_relaxed(&contexts.inlined, true);
}

void shmemx_direct_v1_wake(const void *address, int pe)
{
	peer_wake(&main_job, main_job.ctx->peers[pe].bell, address);
}
