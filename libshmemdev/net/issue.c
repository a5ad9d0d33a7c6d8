// SPDX-License-Identifier: MIT
/* The origin's side: turns operations into orders and copies, and waits for them. */
#include "job/self.h"
#include "net/driver.h"
#include "net/keys.h"

/* Below this, a transfer rides in messages, where it keeps its order for nothing. */
#define COPY_BYTES (16 * KIB)
/* The most that one order moves */
#define PIECE_BYTES (MESSAGE_BYTES - 64)
/* Sends that a link may have undone before its user must wait */
#define WINDOW 64
/* With so many messages unanswered, the target is busy: further operations share one. */
#define BUSY_MESSAGES 32

#define SERIAL_BITS 48
#define SERIAL_MASK (((uint64_t)1 << SERIAL_BITS) - 1)

static void make_room(const char *call, struct link *link)
{
	if (link->issued - link->done < WINDOW)
		return;
	link_tend(link);
	link_wait_unlocked(call, link, link->issued - WINDOW / 2);
}

static size_t am_piece(struct link *link, const struct net_op *op, size_t at)
{
	uint16_t bytes = (uint16_t)min_u64(op->bytes - at, PIECE_BYTES);
	struct active_message am = { op->offset + at,
				     .kind = op->flags & NET_MERGE ? AM_MERGE : op->kind };
	char *local = (char *)op->local + at;

	if (op->kind == OP_PUT)
		am.data = bytes;
	else
		am.result = bytes;
	link_am(link, &am, local, local);
	return bytes;
}

static bool takes_copies(const struct net_op *op)
{
	return !(op->flags & NET_SIGNAL) &&
	       op->bytes >= (vars.rdma_size.set ? vars.rdma_size.value : COPY_BYTES);
}

/* Returns whether the local buffer is still in use. */
static bool queue_transfer(const char *call, struct link *link, const struct net_op *op)
{
	bool borrowed = op->kind == OP_GET;

	for (size_t at = 0; at < op->bytes;) {
		struct wire_copy copy = { .local = (char *)op->local + at,
					  .bytes = op->bytes - at,
					  .put = op->kind == OP_PUT };

		make_room(call, link);
		if (takes_copies(op) && keys_aim(call, link, op->offset + at, &copy)) {
			link_copy(link, &copy);
			borrowed = true;
			at += copy.bytes;
		} else {
			at += am_piece(link, op, at);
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

	make_room(call, link);
	link_am(link, &am, operands, op->local);
	return op->local;
}

static bool may_hold(const struct link *link, unsigned int flags)
{
	/* Only the newest send can grow, and only if it is a message. */
	if (link->unstarted != link->newest || link->newest->copy.bytes)
		return false;
	if (flags & NET_MORE)
		return false;
	return (flags & NET_HOLD) ||
	       (link->issued - link->done > BUSY_MESSAGES && !(flags & NET_SIGNAL));
}

uint64_t net_issue(const char *call, const struct net_op *op)
{
	struct link *link;
	uint64_t serial;
	bool waits;

	pthread_mutex_lock(&net.lock);
	link = link_to(op->pe);
	waits = op->kind == OP_PUT || op->kind == OP_GET ? queue_transfer(call, link, op) :
							   queue_atomic(call, link, op);
	waits &= !!(op->flags & NET_BLOCK);
	serial = link->issued;
	if (!(op->flags & NET_SIGNAL)) {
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
	pthread_mutex_unlock(&net.lock);

	if (waits)
		link_wait(call, link, serial);
	return NET_TICKET | (uint64_t)op->pe << SERIAL_BITS | serial;
}

static struct link *link_of(uint64_t ticket)
{
	uint64_t pe = (ticket ^ NET_TICKET) >> SERIAL_BITS;

	/* Pairs with link_to(). */
	return net.links && pe < (uint64_t)self.npes ? load_acquire(&net.links[pe]) : NULL;
}

bool net_knows(uint64_t ticket)
{
	return link_of(ticket) && (ticket & SERIAL_MASK) <= load_relaxed(&link_of(ticket)->issued);
}

static void ask_for(uint64_t ticket)
{
	pthread_mutex_lock(&net.lock);
	link_ask(link_of(ticket), ticket & SERIAL_MASK);
	driver_start(link_of(ticket));
	pthread_mutex_unlock(&net.lock);
}

bool net_test(uint64_t ticket)
{
	ask_for(ticket);
	driver_poll();
	return link_has_done(link_of(ticket), ticket & SERIAL_MASK);
}

void net_wait(const char *call, uint64_t ticket)
{
	ask_for(ticket);
	link_wait(call, link_of(ticket), ticket & SERIAL_MASK);
}

void net_fence(void)
{
	fetch_add(&net.fences, 1);
}

void net_push(void)
{
	if (!load_relaxed(&net.lists[LINKS_STIRRED]))
		return;
	pthread_mutex_lock(&net.lock);
	links_tend_stirred();
	pthread_mutex_unlock(&net.lock);
}

/* Takes the links that owe nothing any more off their list. */
static void prune_owed(void)
{
	for (struct link **at = &net.lists[LINKS_OWED], *link; (link = *at);) {
		link->listed[LINKS_OWED] = link->done < link->owed;
		if (link->listed[LINKS_OWED])
			at = &link->next[LINKS_OWED];
		else
			store_relaxed(at, link->next[LINKS_OWED]);
	}
}

bool net_is_quiet(void)
{
	bool quiet;

	pthread_mutex_lock(&net.lock);
	prune_owed();
	quiet = !net.lists[LINKS_OWED];
	pthread_mutex_unlock(&net.lock);
	return quiet;
}

static void ask_for_owed(struct link *link)
{
	link_ask(link, link->owed);
	link_tend(link);
}

void net_quiet(const char *call)
{
	struct link *link;

	pthread_mutex_lock(&net.lock);
	for (link = net.lists[LINKS_OWED]; link; link = link->next[LINKS_OWED]) {
		link->quieted = true;
		ask_for_owed(link);
	}
	prune_owed();
	/* By the list of all, as other threads change that of the owed while we wait. */
	for (link = net.lists[LINKS_ALL]; link && net.lists[LINKS_OWED];
	     link = link->next[LINKS_ALL]) {
		if (link->done >= link->owed)
			continue;
		ask_for_owed(link);
		link_wait_unlocked(call, link, link->owed);
	}
	pthread_mutex_unlock(&net.lock);
}
