/* SPDX-License-Identifier: MIT */
/* A short queue of notices from each PE to each. One thread of a PE may use them at a time. */
#ifndef SHMEMDEV_P2P_MAILBOX_H
#define SHMEMDEV_P2P_MAILBOX_H

#include "route/peer.h"

#define MAILBOX_SLOTS 6

/* See channel.h */
struct notice {
	enum notice_kind {
		NOTICE_INVITATION,
		NOTICE_PIECE,
		NOTICE_LAST,
		NOTICE_LISTENING,
		NOTICE_OFFER,
	} kind;
	bool exact; /* an invitation takes no fewer @bytes */
	uint64_t channel, tag;
	uint64_t offset; /* symmetric, or OFFSET_PRIVATE */
	uint64_t bytes; /* or for an offer, sends */
};

/* The slot that the next notice for @peer will take, or -1 if there is none yet */
int mailbox_room(struct job *job, const struct peer *peer);
/* The oldest notice from @peer, and its @slot; or NULL. */
const struct notice *mailbox_peek(struct job *job, const struct peer *peer, int *slot);
/* These follow those, and wake @peer for OFFSET_SYNC. */
void mailbox_post(struct job *job, const struct peer *peer, const struct notice *notice);
void mailbox_take(struct job *job, const struct peer *peer);

#endif
