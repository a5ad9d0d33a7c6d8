// SPDX-License-Identifier: MIT
#include "p2p/mailbox.h"

#include "mem/window.h"
#include "net/net.h"

/* A notice travels in one cache line, with the word that announces it. */
struct slot {
	_Alignas(64) uint64_t number; /* from 1 */
	struct notice notice;
};

struct mailbox {
	struct slot slots[MAILBOX_SLOTS];
	/* The poster's own. It looks at @taken only when the box seems full. */
	_Alignas(64) uint64_t posted;
	uint64_t seen_taken;
	_Alignas(64) uint64_t taken;
};

_Static_assert(sizeof(struct mailbox) <= MAILBOX_BYTES, "a mailbox fits its place");

static struct mailbox *mailbox_of(const struct job *job, int from, int to)
{
	return (struct mailbox *)symmetric_address(job, window_mailbox(job, from, to, job->rank));
}

/*
 * Two hosts each have a copy of the box, and what one PE writes is repeated in the other's. An
 * error stays in the job, where the caller's wait finds it.
 */
static void repeat(struct job *job, const struct peer *peer, bool posting, struct net_op op,
		   const void *field)
{
	int from = posting ? job->rank : peer->pe, to = posting ? peer->pe : job->rank;

	op.pe = peer->pe;
	op.offset = window_mailbox(job, from, to, peer->pe) +
		    (uint64_t)((const char *)field - (const char *)mailbox_of(job, from, to));
	op.flags |= NET_SIGNAL;
	net_issue(job, "a message", &op, NULL);
}

static void announce(struct job *job, const struct peer *peer, bool posting, const uint64_t *count)
{
	if (peer->remote)
		repeat(job, peer, posting,
		       (struct net_op){ OP_SWAP, posting ? 0 : NET_HOLD, .bytes = sizeof(*count),
					.operand = *count },
		       count);
	else
		bell_ring_for(peer->bell, OFFSET_SYNC);
}

int mailbox_room(struct job *job, const struct peer *peer)
{
	struct mailbox *box = mailbox_of(job, job->rank, peer->pe);

	/* Pairs with the update in mailbox_take(). */
	if (box->posted - box->seen_taken == MAILBOX_SLOTS)
		box->seen_taken = load_acquire(&box->taken);
	return box->posted - box->seen_taken < MAILBOX_SLOTS ? (int)(box->posted % MAILBOX_SLOTS) :
							       -1;
}

void mailbox_post(struct job *job, const struct peer *peer, const struct notice *notice)
{
	struct mailbox *box = mailbox_of(job, job->rank, peer->pe);
	struct slot *slot = &box->slots[box->posted % MAILBOX_SLOTS];

	slot->notice = *notice;
	exchange(&slot->number, ++box->posted);
	if (peer->remote)
		repeat(job, peer, true,
		       (struct net_op){ OP_PUT, NET_MORE, .bytes = sizeof(*notice), &slot->notice },
		       &slot->notice);
	announce(job, peer, true, &slot->number);
}

const struct notice *mailbox_peek(struct job *job, const struct peer *peer, int *slot)
{
	const struct mailbox *box = mailbox_of(job, peer->pe, job->rank);

	*slot = (int)(box->taken % MAILBOX_SLOTS);
	/* Pairs with the exchange in mailbox_post(), and so acquires a delivery's data too. */
	if (load_acquire(&box->slots[*slot].number) != box->taken + 1)
		return NULL;
	return &box->slots[*slot].notice;
}

void mailbox_take(struct job *job, const struct peer *peer)
{
	struct mailbox *box = mailbox_of(job, peer->pe, job->rank);

	fetch_add(&box->taken, 1);
	announce(job, peer, false, &box->taken);
}
