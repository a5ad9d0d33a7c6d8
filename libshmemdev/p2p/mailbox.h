/* SPDX-License-Identifier: MIT */
/* A short queue of notices from each PE to each. One thread of a PE may use them at a time. */
#ifndef SHMEMDEV_P2P_MAILBOX_H
#define SHMEMDEV_P2P_MAILBOX_H

#include "route/peer.h"

/* A receiver invites @bytes to the symmetric @offset, and the sender answers OFFSET_NONE. */
struct notice {
	uint64_t channel, offset, bytes;
};

/* Both return false in place of waiting, and wake @peer for OFFSET_SYNC when it may go on. */
bool mailbox_post(struct job *job, const struct peer *peer, const struct notice *notice);
bool mailbox_take(struct job *job, const struct peer *peer, struct notice *notice);

#endif
