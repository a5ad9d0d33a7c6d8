// SPDX-License-Identifier: MIT
/*
 * The receiver sends an invitation; the sender puts the data straight into place and answers.
 * Nothing is buffered, so no length is special. A PE empties a partner's mailbox whenever it has
 * any message open with it, so a full one delays messages but cannot block them.
 *
 * A channel holds the messages with one partner on one team. They match in order, so each
 * direction is a request queue, and no step searches through the open messages.
 */
#include "p2p/message.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "coll/steps.h"
#include "p2p/mailbox.h"

/* The most that a send copies in the call that starts it */
#define PROMPT_BYTES (64 * KIB)
/* When some message of a destroyed team has no partner, those that do get this long to finish. */
#define MATCHING_TIME (200 * MSEC)

struct message {
	struct request request;
	struct envelope envelope;
	struct channel *channel;
	struct notice notice;
	STAILQ_ENTRY(message) link; /* in its partner's @due */
};

struct invitation {
	STAILQ_ENTRY(invitation) link;
	struct notice notice;
};

struct channel {
	LIST_ENTRY(channel) link;
	uint64_t key; /* see key_of() */
	int pe;
	struct queue *queues[2]; /* receives and sends; NULL until there has been one */
	struct message *unsent; /* the first send that has not had its invitation */
	STAILQ_HEAD(, invitation) invitations;
};

struct partner {
	LIST_ENTRY(partner) link; /* in @busy, while @open is not 0 */
	const struct peer *peer; /* the world's, so that it outlasts any team */
	size_t open;
	LIST_HEAD(, channel) channels;
	STAILQ_HEAD(, message) due; /* whose notices wait for room in the mailbox */
};

struct messages {
	pthread_mutex_t lock; /* for all of this, and the channels' queues */
	uint64_t recoveries;
	LIST_HEAD(, partner) busy;
	struct partner partners[];
};

/* A recovery gives every team new channels, on which no notice from before it can match. */
static uint64_t key_of(const struct group *group)
{
	return group->job->messages->recoveries << 48 ^ group->id;
}

static struct message *first_of(const struct queue *queue)
{
	return queue ? (struct message *)queue->first : NULL;
}

static struct message *any_of(const struct channel *channel)
{
	return first_of(channel->queues[false]) ?: first_of(channel->queues[true]);
}

static void free_channel(struct channel *channel)
{
	for (struct invitation *invitation; (invitation = STAILQ_FIRST(&channel->invitations));
	     free(invitation))
		STAILQ_REMOVE_HEAD(&channel->invitations, link);
	queue_close(channel->queues[false]);
	queue_close(channel->queues[true]);
	LIST_REMOVE(channel, link);
	free(channel);
}

/* NULL after an error. A channel that is idle stays until the partner needs another. */
static struct channel *channel_of(struct job *job, const char *call, struct partner *partner,
				  uint64_t key)
{
	struct channel *channel, *next;

	LIST_FOREACH(channel, &partner->channels, link)
	if (channel->key == key)
		return channel;
	for (channel = LIST_FIRST(&partner->channels); channel; channel = next) {
		next = LIST_NEXT(channel, link);
		if (!any_of(channel) && STAILQ_EMPTY(&channel->invitations))
			free_channel(channel);
	}
	channel = job_alloc(job, call, 1, sizeof(*channel));
	if (!channel)
		return NULL;
	channel->key = key;
	channel->pe = partner->peer->pe;
	STAILQ_INIT(&channel->invitations);
	LIST_INSERT_HEAD(&partner->channels, channel, link);
	return channel;
}

static void complete(struct partner *partner, struct queue *queue, int status)
{
	request_complete(queue, status);
	bell_ring_for(&queue->job->shared->bell, OFFSET_SYNC);
	if (!--partner->open)
		LIST_REMOVE(partner, link);
}

static void fail_all(struct partner *partner)
{
	struct channel *channel;

	STAILQ_INIT(&partner->due);
	LIST_FOREACH(channel, &partner->channels, link)
	{
		channel->unsent = NULL;
		for (int sending = 0; sending < 2; sending++)
			while (first_of(channel->queues[sending]))
				complete(partner, channel->queues[sending], SHMEMX_ERR_PE_FAILED);
	}
}

static int read_mail(struct job *job, struct partner *partner)
{
	struct notice notice;

	while (mailbox_take(job, partner->peer, &notice)) {
		struct channel *channel = channel_of(job, "a message", partner, notice.channel);
		struct invitation *invitation;

		if (!channel)
			return JOB_FAILED;
		if (notice.offset == OFFSET_NONE) {
			/* A recovery may have failed the receive. */
			if (first_of(channel->queues[false]))
				complete(partner, channel->queues[false], 0);
			continue;
		}
		invitation = job_alloc(job, "a message", 1, sizeof(*invitation));
		if (!invitation)
			return JOB_FAILED;
		invitation->notice = notice;
		STAILQ_INSERT_TAIL(&channel->invitations, invitation, link);
	}
	return 0;
}

static int copy(struct job *job, const struct peer *peer, const struct envelope *send,
		const struct notice *invitation)
{
	char *dest = symmetric_address(job, invitation->offset), *there;

	if (invitation->bytes != send->bytes)
		return job_fail(job, send->call, "it sends %zu bytes to PE %d, which receives %zu",
				send->bytes, peer->pe, (size_t)invitation->bytes);
	if (job->profiler)
		profile_transfer(job, peer->pe, send->bytes, false);
	if (!peer_reach(peer, dest, send->bytes, &there))
		return route_to(
			job, peer,
			&(struct op){ OP_PUT, send->call, dest, send->buffer, send->bytes });
	copy_bytes(there, send->buffer, send->bytes);
	return 0;
}

/* Stops at the first send of more than @most bytes. */
static int deliver(struct job *job, struct partner *partner, struct channel *channel, size_t most)
{
	struct invitation *invitation;
	struct message *send;

	while ((send = channel->unsent) && send->envelope.bytes <= most &&
	       (invitation = STAILQ_FIRST(&channel->invitations))) {
		if (copy(job, partner->peer, &send->envelope, &invitation->notice))
			return JOB_FAILED;
		STAILQ_REMOVE_HEAD(&channel->invitations, link);
		free(invitation);
		channel->unsent = (struct message *)send->request.next;
		STAILQ_INSERT_TAIL(&partner->due, send, link);
	}
	return 0;
}

static void advance_partner(struct job *job, struct partner *partner, size_t most)
{
	/* Before the mail is read, which then holds all that a lost partner has delivered. */
	bool lost = pe_is_lost(job, partner->peer->pe);
	struct channel *channel;
	struct message *message;

	if (job_error(job) || read_mail(job, partner))
		return;
	LIST_FOREACH(channel, &partner->channels, link)
	if (!lost && deliver(job, partner, channel, most))
		return;
	while ((message = STAILQ_FIRST(&partner->due)) &&
	       mailbox_post(job, partner->peer, &message->notice) && !job_error(job)) {
		STAILQ_REMOVE_HEAD(&partner->due, link);
		if (message->envelope.sending)
			complete(partner, message->channel->queues[true], 0);
	}
	if (lost)
		fail_all(partner);
}

/* Drops the lock, and returns whether any message is left. */
static bool advance_all(struct job *job, size_t most)
{
	struct messages *messages = job->messages;
	bool left;

	for (struct partner *partner = LIST_FIRST(&messages->busy), *next; partner;
	     partner = next) {
		next = LIST_NEXT(partner, link);
		advance_partner(job, partner, most);
	}
	left = !LIST_EMPTY(&messages->busy);
	pthread_mutex_unlock(&messages->lock);
	return left;
}

bool messages_poll(struct job *job)
{
	pthread_mutex_lock(&job->messages->lock);
	return advance_all(job, SIZE_MAX);
}

static int advance(struct awaited *awaited)
{
	struct job *job = awaited->waiter.job;
	/* A long copy to another host waits for that host, so it is left to the progress thread. */
	bool hurried = awaited->blocking && awaited->deadline != SHMEMX_NO_DEADLINE && job->network;

	if (!awaited->noted && !hurried)
		fetch_add(&job->attention, 1);
	awaited->noted = true;
	if (awaited->blocking && !hurried)
		messages_poll(job);
	else if (!pthread_mutex_trylock(&job->messages->lock))
		advance_all(job, hurried ? PROMPT_BYTES : SIZE_MAX);
	return 0;
}

/* Another thread may be in a copy. It starts none once the job has failed. */
static void leave(struct awaited *awaited, int err)
{
	if (err == JOB_FAILED)
		messages_poll(awaited->waiter.job);
}

/* To the hang report it is a collective at which the partner has not arrived. */
static void describe(const void *subject, struct shmemdev_status_wait *record)
{
	const struct awaited *awaited = subject;
	struct job *job = awaited->waiter.job;
	const struct message *message;

	pthread_mutex_lock(&job->messages->lock);
	message = request_is_done(awaited->id) ? NULL : first_of(awaited->queue);
	if (message) {
		int pe = message->channel->pe;

		record->object =
			hash_mix(hash_mix(UINT64_MAX, (uint64_t)job->rank), message->channel->key);
		record->members[pe / 64] = 1ULL << (pe % 64);
		describe_wait(record, " for PE %d to %s %zu bytes", pe,
			      message->envelope.sending ? "receive" : "send",
			      message->envelope.bytes);
	}
	pthread_mutex_unlock(&job->messages->lock);
}

/* With the lock. It takes over @message unless it fails. */
static int post(struct group *group, struct partner *partner, struct message *message, uint64_t *id)
{
	static const struct queue_ops ops = {
		{ SHMEMDEV_WAIT_COLLECTIVE, WAIT_YIELD, describe, wait_watch_sync },
		.on_own_bell = true,
		.advance = advance,
		.leave = leave,
	};
	const struct envelope *envelope = &message->envelope;
	struct job *job = group->job;
	struct channel *channel = channel_of(job, envelope->call, partner, key_of(group));
	struct queue **queue = channel ? &channel->queues[envelope->sending] : NULL;
	uint64_t ends[2] = { (uint64_t)job->rank, (uint64_t)partner->peer->pe };
	uint64_t pair = hash_mix(hash_mix(1, ends[envelope->sending]), ends[!envelope->sending]);

	if (queue && !*queue)
		*queue = queue_open(job, envelope->call, &ops, channel);
	if (!queue || !*queue)
		return JOB_FAILED;
	message->channel = channel;
	message->notice.channel = channel->key;
	*id = request_post(*queue, &message->request);
	group->unmatched += envelope->sending ? pair : -pair;
	if (!partner->open++)
		LIST_INSERT_HEAD(&job->messages->busy, partner, link);
	if (envelope->sending)
		channel->unsent = channel->unsent ?: message;
	else
		STAILQ_INSERT_TAIL(&partner->due, message, link);
	advance_partner(job, partner, PROMPT_BYTES);
	return 0;
}

int message_start(struct group *group, const struct envelope *envelope, uint64_t *id)
{
	struct notice notice = { .offset = OFFSET_NONE, .bytes = envelope->bytes };
	const char *call = envelope->call;
	struct job *job = group->job;
	struct messages *messages = job->messages;
	struct message *message;

	if (require_local(job, call, "the buffer", envelope->buffer, envelope->bytes) ||
	    require_rank(call, "PE", group, envelope->rank) ||
	    (!envelope->sending &&
	     require_symmetric(job, call, envelope->buffer, envelope->bytes, &notice.offset)))
		return JOB_FAILED;
	message = job_alloc(job, call, 1, sizeof(*message));
	if (!message)
		return JOB_FAILED;
	*message =
		(struct message){ .request.call = call, .envelope = *envelope, .notice = notice };
	pthread_mutex_lock(&messages->lock);
	if (post(group, &messages->partners[group_peer(group, envelope->rank)->pe], message, id))
		free(message);
	pthread_mutex_unlock(&messages->lock);
	return job_error(job);
}

void messages_abandon(struct job *job)
{
	struct messages *messages = job->messages;

	pthread_mutex_lock(&messages->lock);
	for (struct partner *partner; (partner = LIST_FIRST(&messages->busy));) {
		read_mail(job, partner);
		fail_all(partner);
	}
	messages->recoveries++;
	pthread_mutex_unlock(&messages->lock);
}

/* Copies an open message of @team, or of any team, to @found. */
static bool find_open(struct messages *messages, const struct group *team, struct message *found)
{
	const struct message *message = NULL;
	const struct partner *partner;
	const struct channel *channel;

	pthread_mutex_lock(&messages->lock);
	LIST_FOREACH(partner, &messages->busy, link)
	LIST_FOREACH(channel, &partner->channels, link)
	if (!message && (!team || channel->key == key_of(team)))
		message = any_of(channel);
	if (message)
		*found = *message;
	pthread_mutex_unlock(&messages->lock);
	return message;
}

int messages_drain(struct job *job, const char *call, const struct group *team, bool matched)
{
	struct message open;
	int err = 0;

	while (!err && find_open(job->messages, team, &open))
		err = request_wait_until(call, open.request.id,
					 matched ? SHMEMX_NO_DEADLINE :
						   clock_now() + MATCHING_TIME);
	if (err != SHMEMX_ERR_TIMEOUT)
		return err;
	return job_fail(job, call,
			"the team still has a %s of %zu bytes, which its PE %d has not %s",
			open.envelope.call, open.envelope.bytes, open.envelope.rank,
			open.envelope.sending ? "received" : "sent");
}

int messages_open(struct job *job, const char *call)
{
	job->messages = job_alloc(
		job, call, 1, sizeof(struct messages) + (size_t)job->npes * sizeof(struct partner));
	for (int pe = 0; job->messages && pe < job->npes; pe++) {
		job->messages->partners[pe].peer = group_peer(job->world, pe);
		STAILQ_INIT(&job->messages->partners[pe].due);
	}
	return job_error(job);
}

void messages_close(struct job *job)
{
	for (int pe = 0; job->messages && pe < job->npes; pe++) {
		for (struct channel *channel = LIST_FIRST(&job->messages->partners[pe].channels),
				    *next;
		     channel; channel = next) {
			next = LIST_NEXT(channel, link);
			free_channel(channel);
		}
	}
	free(job->messages);
	job->messages = NULL;
}
