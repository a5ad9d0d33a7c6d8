/* SPDX-License-Identifier: MIT */
/*
 * The inside of messages. A channel holds those with one partner, on one team and with one tag. They
 * match in order, so each direction is a request queue, and no step searches through them.
 *
 *	receiver                              sender
 *	   INVITATION: where, and how much -->
 *	                                       puts it all there, if that is symmetric; or else
 *	                          <-- PIECE    each piece in the stage, by the notice's slot
 *	                          <-- LAST
 *
 * A PE that has received from any member says so once, by LISTENING. Its partners then tell, by
 * OFFER, how many sends a channel has open, and it invites where that is more than its receives.
 *
 * A PE empties a partner's mailbox whenever it has any message open with it, so a full one delays
 * messages but cannot block them. All of this needs the lock.
 */
#ifndef SHMEMDEV_P2P_CHANNEL_H
#define SHMEMDEV_P2P_CHANNEL_H

#include <sys/queue.h>

#include "p2p/mailbox.h"
#include "p2p/message.h"
#include "progress/request.h"

struct message {
	struct request request;
	struct envelope envelope;
	struct queue *queue;
	struct channel *channel; /* NULL for a receive from any member */
	uint64_t offset; /* of a receive's buffer, or OFFSET_PRIVATE */
	size_t moved;
	TAILQ_ENTRY(message) link; /* in its partner's @uninvited, or in a list of wildcards */

	/* A receive from any member is a wildcard, for which one in a channel stands once it is matched. */
	struct message *wildcard;
	struct group *team;
	bool doomed;
};

TAILQ_HEAD(message_list, message);

struct invitation {
	STAILQ_ENTRY(invitation) link;
	struct notice notice;
};

struct channel {
	LIST_ENTRY(channel) link;
	uint64_t key, tag; /* see key_of() */
	int pe;
	struct queue *queues[2]; /* receives and sends; NULL until there has been one */
	STAILQ_HEAD(, invitation) invitations;
	size_t invited; /* how many those are */
	size_t offered[2]; /* open sends that the partner has told of, and that we have */
};

struct partner {
	LIST_ENTRY(partner) link; /* in @busy, while @uses is not 0 */
	const struct peer *peer; /* the world's, so that it outlasts any team */
	size_t uses; /* open messages, and wildcards that it could match */
	LIST_HEAD(, channel) channels;
	struct message_list uninvited; /* receives that wait for room in the mailbox */
	bool listens; /* it wants offers */
	bool heeded, told; /* we want them, and have said so */
};

struct messages {
	pthread_mutex_t lock; /* for all of this, and the queues */
	uint64_t recoveries;
	LIST_HEAD(, partner) busy;
	struct message_list unmatched, matched; /* wildcards */
	bool news; /* one may match now */
	unsigned int turn; /* so that no sender is always passed over */
	struct partner partners[];
};

/* A recovery gives every team new channels, on which no notice from before it can match. */
static inline uint64_t key_of(const struct group *group)
{
	return group->job->messages->recoveries << 48 ^ group->id;
}

static inline struct message *first_of(const struct queue *queue)
{
	return queue ? (struct message *)queue->first : NULL;
}

static inline size_t count_of(const struct queue *queue)
{
	return queue ? queue_posted(queue) - queue_done(queue) : 0;
}

static inline struct message *any_of(const struct channel *channel)
{
	return first_of(channel->queues[false]) ?: first_of(channel->queues[true]);
}

/* Each is set up at its first use, so that those of a large job take no memory until then. */
static inline struct partner *partner_of(const struct group *group, int rank)
{
	const struct job *job = group->job;
	int pe = group_peer(group, rank)->pe;
	struct partner *partner = &job->messages->partners[pe];

	if (likely(partner->peer))
		return partner;
	partner->peer = group_peer(job->world, pe);
	TAILQ_INIT(&partner->uninvited);
	/* A wildcard may be given up after two looks, which leaves no time to ask ourselves. */
	partner->listens = pe == job->rank;
	partner->told = pe == job->rank;
	return partner;
}

extern const struct queue_ops message_ops;

/* In channel.c. The first takes over @message, whose rank is a member's, unless it fails. */
int channel_post(struct group *group, struct message *message);
struct channel *channel_find(const struct partner *partner, uint64_t key, uint64_t tag);
void partner_use(struct messages *messages, struct partner *partner, int change);
/* Leaves the sends of more than @most bytes for later. */
void partner_advance(struct job *job, struct partner *partner, size_t most);
/* Reads its mail, and then completes all its messages with SHMEMX_ERR_PE_FAILED. */
void partner_abandon(struct job *job, struct partner *partner);
void partner_close(struct partner *partner);

/* In wildcard.c. The first is like channel_post(). */
int wildcard_post(struct group *group, struct message *message);
/* Follows a look at all partners' mail. Returns whether that is due again. */
bool wildcards_advance(struct job *job);
void wildcard_complete(struct message *wildcard, int status);
/* Of those that are not matched */
void wildcards_abandon(struct job *job);

#endif
