// SPDX-License-Identifier: MIT
#include "stream/stream_work.h"

#include "coll/backlog.h"
#include "core/team.h"
#include "net/net.h"
#include "p2p/watch.h"

struct op_work {
	struct work work;
	int pe;
	struct op op, signal;
	char scalar[sizeof(long double)];
};

struct wait_work {
	struct work work;
	const uint64_t *sig_addr;
	int cmp;
	uint64_t value;
};

struct mark_work {
	struct work work;
	mark_t mark;
};

struct callback_work {
	struct work work;
	void (*callback)(void *arg);
	void *arg;
};

struct collective_work {
	struct work work;
	struct group *group;
	uint64_t place; /* in its backlog, which also keeps the team from being destroyed */
	struct collective collective;
};

static void *new_work(const char *call, size_t size, int (*run)(struct work *, struct ctx *))
{
	struct work *work = self_alloc(call, 1, size);

	work->call = call;
	work->run = run;
	return work;
}

static int run_op(struct work *work, struct ctx *ctx)
{
	struct op_work *own = (struct op_work *)work;

	route_slow(ctx, own->pe, &own->op);
	/* Not a quiet, which a profile would count as a second call. */
	queue_wait(work->call, load_relaxed(&ctx->last));
	if (hosts_are_many())
		net_quiet(work->call);
	return 0;
}

static void require_remote(int pe, const struct op *op)
{
	bool get = op->kind == OP_GET;

	if (op->bytes)
		peer_check(op->call, pe, get ? op->source : op->dest, op->bytes,
			   get ? READING : WRITING);
}

static struct op_work *new_op(int pe, const struct op *op)
{
	struct op_work *own = new_work(op->call, sizeof(*own), run_op);

	ctx_require_peer(op->call, ctx_of(SHMEM_CTX_DEFAULT), pe);
	require_remote(pe, op);
	own->pe = pe;
	own->op = *op;
	/* The stream waits for it, so the engine may as well take a large transfer. */
	own->op.nonblocking = true;
	if (op->signal) {
		require_remote(pe, op->signal);
		own->signal = *op->signal;
		own->op.signal = &own->signal;
	}
	return own;
}

void submit_op(shmemx_stream_t stream, int pe, const struct op *op)
{
	stream_submit(stream, &new_op(pe, op)->work);
}

void submit_scalar(shmemx_stream_t stream, int pe, const struct op *op)
{
	struct op_work *own = new_op(pe, op);

	own->op.source = memcpy(own->scalar, op->source, op->bytes);
	stream_submit(stream, &own->work);
}

static int run_wait(struct work *work, struct ctx *ctx)
{
	struct wait_work *own = (struct wait_work *)work;

	(void)ctx;
	watch_wait(own->sig_addr, own->cmp, own->value, WIDTH_OF(uint64_t), work->call);
	return 0;
}

void submit_signal_wait(const char *call, shmemx_stream_t stream, const uint64_t *sig_addr, int cmp,
			uint64_t value)
{
	struct wait_work *own = new_work(call, sizeof(*own), run_wait);

	watch_require(call, cmp, sig_addr, 1, WIDTH_OF(uint64_t));
	peer_locate(call, self.rank, sig_addr, sizeof(*sig_addr), READING);
	own->sig_addr = sig_addr;
	own->cmp = cmp;
	own->value = value;
	stream_submit(stream, &own->work);
}

static int run_mark_wait(struct work *work, struct ctx *ctx)
{
	(void)ctx;
	mark_wait(work->call, ((struct mark_work *)work)->mark);
	return 0;
}

void submit_mark_wait(const char *call, shmemx_stream_t stream, mark_t mark)
{
	struct mark_work *own = new_work(call, sizeof(*own), run_mark_wait);

	own->mark = mark;
	stream_submit(stream, &own->work);
}

static int run_callback(struct work *work, struct ctx *ctx)
{
	struct callback_work *own = (struct callback_work *)work;

	(void)ctx;
	own->callback(own->arg);
	return 0;
}

void submit_callback(const char *call, shmemx_stream_t stream, void (*callback)(void *), void *arg)
{
	struct callback_work *own = new_work(call, sizeof(*own), run_callback);

	if (!callback)
		self_fail(call, "the callback is NULL");
	own->callback = callback;
	own->arg = arg;
	stream_submit(stream, &own->work);
}

static void do_collective(const char *call, struct group *group, const struct collective *what)
{
	switch (what->op) {
	case COLL_BROADCAST:
		coll_broadcast(call, group, what->dest, what->source, what->bytes, what->root,
			       true);
		break;
	case COLL_FCOLLECT:
		coll_fcollect(call, group, what->dest, what->source, what->bytes);
		break;
	case COLL_ALLTOALL:
		coll_alltoall(call, group, what->dest, what->source, what->bytes);
		break;
	case COLL_REDUCE:
		coll_reduce(call, group, what->dest, what->source, what->bytes, COLL_REDUCE,
			    what->combiner);
		break;
	default:
		coll_barrier(call, group, COLL_BARRIER, 0, 0);
	}
}

static int run_collective(struct work *work, struct ctx *ctx)
{
	struct collective_work *own = (struct collective_work *)work;

	(void)ctx;
	backlog_enter(work->call, own->group, own->place);
	do_collective(work->call, own->group, &own->collective);
	return backlog_leave();
}

int submit_collective(const char *call, shmemx_stream_t stream, shmem_team_t team,
		      const struct collective *collective)
{
	struct team *found = team_of(call, team);
	struct collective_work *own;

	if (!found)
		return refuse_invalid(call);
	own = new_work(call, sizeof(*own), run_collective);
	own->group = &found->group;
	own->place = backlog_reserve(call, own->group);
	own->collective = *collective;
	stream_submit(stream, &own->work);
	return 0;
}
