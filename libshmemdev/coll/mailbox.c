// SPDX-License-Identifier: MIT
#include "coll/mailbox.h"

#include "pe/self.h"

#define NOTICES 4

struct mailbox {
	uint64_t posted;
	struct notice notices[NOTICES];
	APART uint64_t taken;
};

_Static_assert(sizeof(struct mailbox) <= MAILBOX_BYTES, "a mailbox fits its slot");

bool mailbox_post(const struct peer *peer, const struct notice *notice)
{
	struct mailbox *box = window_mailbox(self.rank, peer->pe);

	/* Pairs with the update in mailbox_take(). */
	if (box->posted - load_acquire(&box->taken) == NOTICES)
		return false;
	box->notices[box->posted % NOTICES] = *notice;
	fetch_add(&box->posted, 1);
	bell_ring_for(peer->bell, OFFSET_SYNC);
	return true;
}

bool mailbox_take(const struct peer *peer, struct notice *notice)
{
	struct mailbox *box = window_mailbox(peer->pe, self.rank);
	uint64_t taken = box->taken;

	/* Pairs with the update in mailbox_post(), and so acquires a delivery's data too. */
	if (load_acquire(&box->posted) == taken)
		return false;
	*notice = box->notices[taken % NOTICES];
	fetch_add(&box->taken, 1);
	if (load_ordered(&box->posted) - taken >= NOTICES)
		bell_ring_for(peer->bell, OFFSET_SYNC);
	return true;
}
