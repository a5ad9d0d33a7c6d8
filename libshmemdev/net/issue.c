// SPDX-License-Identifier: MIT
/* The origin's side: turns operations into messages and copies. */
#include "net/link.h"

/* Below this, a transfer rides in messages, where it keeps its order for nothing. */
#define COPY_BYTES (16 * KIB)
/* The most that one active message moves */
#define PIECE_BYTES (MESSAGE_BYTES - 64)
/* Send requests that a link may have undone before its user must wait */
#define WINDOW 64
/* With so many messages unanswered, the target is busy: further operations share one. */
#define BUSY_MESSAGES 32

static uint64_t deadline_of(const struct net_op *op)
{
	return op->deadline ?: SHMEMX_NO_DEADLINE;
}

/* The protocols that send short signals bound their number, and may have a deadline to keep. */
static bool never_waits(const struct net_op *op)
{
	return op->deadline ? op->kind == OP_PUT || !op->local :
			      (op->flags & NET_SIGNAL) && op->bytes <= PIECE_BYTES;
}

ALWAYS_INLINE int make_room(const char *call, struct link *link, const struct net_op *op)
{
	if (link_issued(link) - link_done(link) < WINDOW || never_waits(op))
		return 0;
	return link_wait_until(call, link, link_issued(link) - WINDOW / 2, deadline_of(op));
}

/* A bulk put reads its buffer only as it starts, and may have to wait for a copy before it. */
static bool may_be_bulk(const struct link *link, const struct net_op *op)
{
	return !(op->flags & NET_MERGE) &&
	       !(op->deadline && (op->flags & NET_BLOCK) && link->copies == COPIES_REAL);
}

/* Returns how many bytes it has queued, or 0 after an error of the job. */
static size_t queue_message(struct link *link, const struct net_op *op, size_t at)
{
	size_t bytes = min_u64(op->bytes - at, WIRE_BULK_BYTES);
	struct active_message am = { op->offset + at,
				     .kind = op->flags & NET_MERGE ? AM_MERGE : op->kind };
	char *local = (char *)op->local + at;

	if (bytes > PIECE_BYTES && may_be_bulk(link, op)) {
		link_tend(link);
		return link_bulk(link, op->kind == OP_PUT, am.offset, local, bytes) ? bytes : 0;
	}
	bytes = min_u64(bytes, PIECE_BYTES);
	if (op->kind == OP_PUT)
		am.data = (uint16_t)bytes;
	else
		am.result = (uint16_t)bytes;
	return link_am(link, &am, local, local) ? bytes : 0;
}

static bool takes_copies(struct link *link, const struct net_op *op)
{
	const struct vars *vars = &link->net->job->vars;

	return !(op->flags & NET_SIGNAL) && !op->deadline && op->offset < OFFSET_SPACE &&
	       op->bytes >= (vars->rdma_size.set ? vars->rdma_size.value : COPY_BYTES) &&
	       link_is_one_sided(link);
}

/* These two set @borrowed if the local buffer is in use until the operation is complete. */
static int queue_transfer(const char *call, struct link *link, const struct net_op *op,
			  bool *borrowed)
{
	int err = 0;

	*borrowed = op->kind == OP_GET;
	for (size_t at = 0; at < op->bytes;) {
		struct wire_copy copy = { .local = (char *)op->local + at,
					  .bytes = op->bytes - at,
					  .put = op->kind == OP_PUT };

		err = make_room(call, link, op) ?: job_error(link->net->job);
		if (err)
			break;
		if (takes_copies(link, op) && keys_aim(call, link, op->offset + at, &copy)) {
			*borrowed |= link_copy(link, &copy);
			at += copy.bytes;
		} else {
			at += queue_message(link, op, at);
		}
	}
	return err;
}

static int queue_atomic(const char *call, struct link *link, const struct net_op *op,
			bool *borrowed)
{
	uint64_t operands[] = { op->operand, op->cond };
	struct active_message am = {
		.offset = op->offset,
		.data = op->kind == OP_COMPARE_SWAP ? sizeof(operands) : sizeof(operands[0]),
		.result = op->local ? sizeof(uint64_t) : 0,
		.kind = op->kind,
		.width = (uint8_t)op->bytes,
		.wakes = !!(op->flags & NET_SIGNAL),
	};

	*borrowed = op->local;
	return make_room(call, link, op)		       ?:
		       link_am(link, &am, operands, op->local) ? 0 :
								 JOB_FAILED;
}

static bool may_hold(const struct link *link, unsigned int flags)
{
	/* Only the newest send request can grow, and only if it holds active messages. */
	if (link->unstarted != link->newest || link->newest->copy.bytes || link->newest->local)
		return false;
	if (flags & NET_MORE)
		return false;
	return (flags & NET_HOLD) ||
	       (link_issued(link) - link_done(link) > BUSY_MESSAGES && !(flags & NET_SIGNAL));
}

static void start(struct link *link, unsigned int flags, bool waits)
{
	if (!waits && may_hold(link, flags))
		driver_hold(link);
	else if (waits || !(flags & NET_MORE) || link_is_lending(link))
		link_tend(link);
}

/* A bulk put behind a copy has yet to read its buffer, and for a signal no quiet tells when it has. */
static bool awaits_start(const struct link *link, const struct net_op *op)
{
	return op->bytes > PIECE_BYTES && (op->flags & (NET_BLOCK | NET_SIGNAL)) &&
	       may_be_bulk(link, op) && link_is_lending(link);
}

static int issue_locked(const char *call, struct link *link, const struct net_op *op, uint64_t *id)
{
	bool borrowed, waits, owed = !(op->flags & (NET_SIGNAL | NET_ANNOUNCED));
	int err = op->kind == OP_PUT || op->kind == OP_GET ?
			  queue_transfer(call, link, op, &borrowed) :
			  queue_atomic(call, link, op, &borrowed);
	uint64_t serial = link_issued(link);

	waits = borrowed && (op->flags & NET_BLOCK);
	if (!err && owed) {
		link->owed = serial;
		if (!waits)
			quiet_owe(link, op->ctx);
	}
	if (job_error(link->net->job)) {
		link_abandon(link);
		return JOB_FAILED;
	}
	if (err)
		return err;
	start(link, op->flags, waits);
	if (id)
		*id = link->queue->base + serial;
	if (!waits && !awaits_start(link, op))
		return 0;
	err = link_wait_until(call, link, serial, deadline_of(op));
	if (err == SHMEMX_ERR_TIMEOUT)
		link_disown(link, op->local);
	return err;
}

int net_issue(struct job *job, const char *call, const struct net_op *op, uint64_t *id)
{
	struct link *link;
	int err;

	pthread_mutex_lock(&job->net->lock);
	link = link_to(job->net, op->pe);
	err = link ? issue_locked(call, link, op, id) : JOB_FAILED;
	pthread_mutex_unlock(&job->net->lock);
	return err;
}

void net_fence(struct job *job)
{
	if (job->net)
		fetch_add(&job->net->fences, 1);
}

void net_push(struct job *job)
{
	struct net *net = job->net;

	if (!net || !load_relaxed(&net->lists[LINKS_STIRRED]))
		return;
	pthread_mutex_lock(&net->lock);
	links_tend_stirred(net);
	pthread_mutex_unlock(&net->lock);
}
