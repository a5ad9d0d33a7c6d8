/* SPDX-License-Identifier: MIT */
/* Paired sends and receives. Any thread may call these. Those that return int give 0 or JOB_FAILED. */
#ifndef SHMEMDEV_P2P_MESSAGE_H
#define SHMEMDEV_P2P_MESSAGE_H

#include "coll/group.h"

struct envelope {
	const char *call;
	int rank; /* the partner's, in the team; a receive that is not @exact may have SHMEMX_ANY_PE */
	bool sending;
	void *buffer;
	size_t bytes;
	bool exact; /* a receive takes no shorter message */
	uint64_t tag;
	shmemx_receipt_t *receipt; /* or NULL */
};

int messages_open(struct job *job, const char *call);
void messages_close(struct job *job);

/*
 * Gives the message's request as @id. A send adds a number for its two PEs and its tag to the group's
 * @unmatched, and a receive takes that off. So the members' sum is 0 if all have their partners. A
 * receive from any member spoils that until it is matched. @unreceived leaves out the sender, so if
 * its sum is 0, all of those will be.
 */
int message_start(struct group *group, const struct envelope *envelope, uint64_t *id);

/* Advances all without waiting for a partner. Returns whether any is left. */
bool messages_poll(struct job *job);

/* Waits for all, or for those of a @team that is being destroyed, which must be @matched. */
int messages_drain(struct job *job, const char *call, const struct group *team, bool matched);

/* Waits for those of @team's receives from any member that are not matched yet. */
int messages_match(struct job *job, const char *call, const struct group *team);

/* After the first round of a recovery: fails all, and returns once none is being copied. */
void messages_abandon(struct job *job);

#endif
