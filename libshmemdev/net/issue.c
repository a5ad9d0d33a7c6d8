// SPDX-License-Identifier: MIT
/* The origin's side: turns operations into active messages and copies, and waits for them. */
#include "net/link.h"

/* Below this, a transfer rides in messages, where it keeps its order for nothing. */
#define COPY_BYTES (16 * KIB)
/* The most that one active message moves */
#define PIECE_BYTES (MESSAGE_BYTES - 64)
/* Send requests that a link may have undone before its user must wait */
#define WINDOW 64
/* With so many messages unanswered, the target is busy: further operations share one. */
#define BUSY_MESSAGES 32

ALWAYS_INLINE int make_room(const char *call, struct link *link)
{
	if (link_issued(link) - link_done(link) < WINDOW)
		return 0;
	return link_wait(call, link, link_issued(link) - WINDOW / 2);
}

/* Returns how many bytes it has queued, or 0 after an error. */
static size_t queue_piece(struct link *link, const struct net_op *op, size_t at)
{
	uint16_t bytes = (uint16_t)min_u64(op->bytes - at, PIECE_BYTES);
	struct active_message am = { op->offset + at,
				     .kind = op->flags & NET_MERGE ? AM_MERGE : op->kind };
	char *local = (char *)op->local + at;

	if (op->kind == OP_PUT)
		am.data = bytes;
	else
		am.result = bytes;
	return link_am(link, &am, local, local) ? bytes : 0;
}

static bool takes_copies(const struct job *job, const struct net_op *op)
{
	return !(op->flags & NET_SIGNAL) &&
	       op->bytes >= (job->vars.rdma_size.set ? job->vars.rdma_size.value : COPY_BYTES);
}

/* Returns whether the local buffer is still in use. */
static bool queue_transfer(const char *call, struct link *link, const struct net_op *op)
{
	const struct job *job = link->net->job;
	bool borrowed = op->kind == OP_GET;

	for (size_t at = 0; at < op->bytes && !make_room(call, link) && !job_error(job);) {
		struct wire_copy copy = { .local = (char *)op->local + at,
					  .bytes = op->bytes - at,
					  .put = op->kind == OP_PUT };

		if (takes_copies(job, op) && keys_aim(call, link, op->offset + at, &copy)) {
			borrowed |= link_copy(link, &copy);
			at += copy.bytes;
		} else {
			at += queue_piece(link, op, at);
		}
	}
	return borrowed;
}

static bool queue_atomic(const char *call, struct link *link, const struct net_op *op)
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

	return !make_room(call, link) && link_am(link, &am, operands, op->local) && op->local;
}

static bool may_hold(const struct link *link, unsigned int flags)
{
	/* Only the newest send request can grow, and only if it is a message. */
	if (link->unstarted != link->newest || link->newest->copy.bytes)
		return false;
	if (flags & NET_MORE)
		return false;
	return (flags & NET_HOLD) ||
	       (link_issued(link) - link_done(link) > BUSY_MESSAGES && !(flags & NET_SIGNAL));
}

static int issue_locked(const char *call, struct link *link, const struct net_op *op, uint64_t *id)
{
	bool borrowed = op->kind == OP_PUT || op->kind == OP_GET ? queue_transfer(call, link, op) :
								   queue_atomic(call, link, op);
	bool waits = borrowed && (op->flags & NET_BLOCK);
	uint64_t serial = link_issued(link);

	if (job_error(link->net->job)) {
		link_abandon(link);
		return JOB_FAILED;
	}
	if (!(op->flags & (NET_SIGNAL | NET_ANNOUNCED))) {
		/* A reply that nobody waits for would only delay the target's own answer. */
		if (link->quieted)
			link_ask(link, serial);
		link->quieted = false;
		link->owed = serial;
		link_list(link, LINKS_OWED);
	}
	if (!waits && may_hold(link, op->flags))
		driver_hold(link);
	else if (waits || !(op->flags & NET_MORE))
		driver_start(link);
	if (id)
		*id = link->queue->base + serial;
	return waits ? link_wait(call, link, serial) : 0;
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

/* Takes the links that owe nothing any more off their list. */
static void prune_owed(struct net *net)
{
	for (struct link **at = &net->lists[LINKS_OWED], *link; (link = *at);) {
		link->listed[LINKS_OWED] = link_done(link) < link->owed;
		if (link->listed[LINKS_OWED])
			at = &link->next[LINKS_OWED];
		else
			store_relaxed(at, link->next[LINKS_OWED]);
	}
}

bool net_is_quiet(struct job *job)
{
	struct net *net = job->net;
	bool quiet;

	if (!net)
		return true;
	pthread_mutex_lock(&net->lock);
	prune_owed(net);
	quiet = !net->lists[LINKS_OWED];
	pthread_mutex_unlock(&net->lock);
	return quiet;
}

int net_quiet(struct job *job, const char *call)
{
	struct net *net = job->net;
	struct link *link;
	int err = 0;

	if (!net)
		return 0;
	pthread_mutex_lock(&net->lock);
	for (link = net->lists[LINKS_OWED]; link; link = link->next[LINKS_OWED]) {
		link->quieted = true;
		link_ask(link, link->owed);
		link_tend(link);
	}
	prune_owed(net);
	/* By the list of all, as other threads change that of the owed while we wait. */
	for (link = net->lists[LINKS_ALL]; link && net->lists[LINKS_OWED];
	     link = link->next[LINKS_ALL])
		if (link_done(link) < link->owed)
			err |= link_wait(call, link, link->owed);
	pthread_mutex_unlock(&net->lock);
	return err;
}

int net_flush(struct job *job, const char *call)
{
	struct net *net = job->net;
	int err = 0;

	if (!net)
		return 0;
	pthread_mutex_lock(&net->lock);
	for (struct link *link = net->lists[LINKS_ALL]; link && !err; link = link->next[LINKS_ALL])
		err = link_wait(call, link, link_issued(link));
	pthread_mutex_unlock(&net->lock);
	return err;
}
