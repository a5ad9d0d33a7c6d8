// SPDX-License-Identifier: MIT
#include "p2p/channel.h"

#include <stdlib.h>

#include "net/net.h"
#include "route/route.h"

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

/* From @channel on */
static void free_channels(struct channel *channel, bool all)
{
	for (struct channel *next; channel; channel = next) {
		next = LIST_NEXT(channel, link);
		if (all || (!any_of(channel) && !channel->invited && !channel->offered[false]))
			free_channel(channel);
	}
}

void partner_close(struct partner *partner)
{
	free_channels(LIST_FIRST(&partner->channels), true);
}

struct channel *channel_find(const struct partner *partner, uint64_t key, uint64_t tag)
{
	struct channel *channel = LIST_FIRST(&partner->channels);

	while (channel && (channel->key != key || channel->tag != tag))
		channel = LIST_NEXT(channel, link);
	return channel;
}

/* NULL after an error. A channel that is idle may stay until the partner needs another. */
static struct channel *channel_of(struct job *job, const char *call, struct partner *partner,
				  uint64_t key, uint64_t tag)
{
	struct channel *channel = channel_find(partner, key, tag);

	if (channel)
		return channel;
	free_channels(LIST_FIRST(&partner->channels), false);
	channel = job_alloc(job, call, 1, sizeof(*channel));
	if (!channel)
		return NULL;
	*channel = (struct channel){ .key = key, .tag = tag, .pe = partner->peer->pe };
	STAILQ_INIT(&channel->invitations);
	LIST_INSERT_HEAD(&partner->channels, channel, link);
	return channel;
}

void partner_use(struct messages *messages, struct partner *partner, int change)
{
	if (!partner->uses)
		LIST_INSERT_HEAD(&messages->busy, partner, link);
	partner->uses += (size_t)change;
	if (!partner->uses)
		LIST_REMOVE(partner, link);
}

int channel_post(struct group *group, struct message *message)
{
	const struct envelope *envelope = &message->envelope;
	struct partner *partner = partner_of(group, envelope->rank);
	struct job *job = group->job;
	struct channel *channel =
		channel_of(job, envelope->call, partner, key_of(group), envelope->tag);
	struct queue **queue = channel ? &channel->queues[envelope->sending] : NULL;
	uint64_t ends[2] = { (uint64_t)job->rank, (uint64_t)partner->peer->pe };
	uint64_t pair = hash_mix(hash_mix(1, ends[envelope->sending]), ends[!envelope->sending]);

	if (queue && !*queue)
		*queue = queue_open(job, envelope->call, &message_ops, channel);
	if (!queue || !*queue)
		return JOB_FAILED;
	message->channel = channel;
	message->queue = *queue;
	request_post(*queue, &message->request);
	pair = hash_mix(pair, envelope->tag);
	store_relaxed(&group->unmatched, group->unmatched + (envelope->sending ? pair : -pair));
	partner_use(job->messages, partner, 1);
	if (!envelope->sending)
		TAILQ_INSERT_TAIL(&partner->uninvited, message, link);
	return 0;
}

static void complete(struct job *job, struct partner *partner, struct message *message, int status)
{
	size_t *offered = &message->channel->offered[message->envelope.sending];

	if (!status && message->envelope.receipt)
		*message->envelope.receipt =
			(shmemx_receipt_t){ message->moved, message->envelope.rank };
	*offered -= !!*offered;
	if (message->wildcard)
		wildcard_complete(message->wildcard, status);
	request_complete(message->queue, message->wildcard ? 0 : status);
	bell_ring_for(&job->shared->bell, OFFSET_SYNC);
	partner_use(job->messages, partner, -1);
}

/* The time limit of whoever waits for it starts again. */
static void note_piece(struct message *message, size_t bytes)
{
	struct queue *queue = (message->wildcard ?: message)->queue;

	message->moved += bytes;
	store_relaxed(&queue->moves, queue->moves + 1);
}

static size_t piece_bytes(const struct job *job, int to)
{
	return stage_ring_bytes(job, to) / MAILBOX_SLOTS;
}

static uint64_t piece_at(const struct job *job, int from, int to, int slot)
{
	return stage_ring(job, from, to) + (size_t)slot * piece_bytes(job, to);
}

static void take_piece(struct job *job, struct partner *partner, struct message *receive,
		       const struct notice *notice, int slot)
{
	const struct envelope *envelope = &receive->envelope;
	size_t bytes = min_u64(notice->bytes, envelope->bytes - receive->moved);

	if (receive->offset == OFFSET_PRIVATE)
		copy_bulk((char *)envelope->buffer + receive->moved,
			  symmetric_address(job, piece_at(job, partner->peer->pe, job->rank, slot)),
			  min_u64(bytes, piece_bytes(job, job->rank)), envelope->bytes);
	note_piece(receive, bytes);
	if (notice->kind == NOTICE_LAST)
		complete(job, partner, receive, 0);
}

static int take_notice(struct job *job, struct partner *partner, const struct notice *notice,
		       int slot)
{
	struct invitation *invitation;
	struct channel *channel;

	if (notice->kind == NOTICE_LISTENING) {
		partner->listens = true;
		return 0;
	}
	channel = channel_of(job, "a message", partner, notice->channel, notice->tag);
	if (!channel)
		return JOB_FAILED;
	if (notice->kind == NOTICE_OFFER) {
		channel->offered[false] = notice->bytes;
		job->messages->news = true;
	} else if (notice->kind == NOTICE_INVITATION) {
		invitation = job_alloc(job, "a message", 1, sizeof(*invitation));
		if (!invitation)
			return JOB_FAILED;
		invitation->notice = *notice;
		STAILQ_INSERT_TAIL(&channel->invitations, invitation, link);
		channel->invited++;
	} else if (first_of(channel->queues[false])) { /* or a recovery has failed the receive */
		take_piece(job, partner, first_of(channel->queues[false]), notice, slot);
	}
	return 0;
}

/* All that was there at the call. What comes later rings our bell. */
static int read_mail(struct job *job, struct partner *partner)
{
	const struct notice *notice;
	int slot;

	for (int i = 0; i < MAILBOX_SLOTS && (notice = mailbox_peek(job, partner->peer, &slot));
	     i++) {
		if (take_notice(job, partner, notice, slot))
			return JOB_FAILED;
		mailbox_take(job, partner->peer);
	}
	return 0;
}

static void post(struct job *job, struct partner *partner, const struct channel *channel,
		 struct notice notice)
{
	notice.channel = channel->key;
	notice.tag = channel->tag;
	mailbox_post(job, partner->peer, &notice);
}

static int put(struct job *job, const struct peer *peer, const char *call, uint64_t offset,
	       const char *source, size_t bytes)
{
	struct net_op op = { OP_PUT,	    NET_BLOCK | NET_ANNOUNCED, peer->pe, offset, bytes,
			     (void *)source };
	bool staged = segment_of(offset) == SEGMENT_STAGE;
	char *dest, *there;

	if (job->profiler)
		profile_transfer(job, peer->pe, bytes, false);
	if (!bytes)
		return 0;
	if (staged && peer->remote)
		return net_issue(job, call, &op, NULL);
	if (staged && stage_map(job, call))
		return JOB_FAILED;
	dest = symmetric_address(job, offset);
	if (peer->remote)
		return peer_check(job, call, peer->pe, dest, bytes, WRITING) ?
			       net_issue(job, call, &op, NULL) :
			       JOB_FAILED;
	there = dest;
	if (!staged && !peer_reach(peer, dest, bytes, &there))
		return route_to(job, peer, &(struct op){ OP_PUT, call, dest, source, bytes });
	copy_bytes(there, source, bytes);
	return 0;
}

/* Sends the channel's first send, or its next piece, with the notice in @slot. */
static void deliver(struct job *job, struct partner *partner, struct channel *channel, int slot)
{
	struct invitation *invitation = STAILQ_FIRST(&channel->invitations);
	const struct notice *wanted = &invitation->notice;
	struct message *send = first_of(channel->queues[true]);
	const struct envelope *envelope = &send->envelope;
	bool staged = wanted->offset == OFFSET_PRIVATE;
	size_t left = envelope->bytes - send->moved,
	       bytes = staged ? min_u64(left, piece_bytes(job, partner->peer->pe)) : left;

	if (wanted->exact ? envelope->bytes != wanted->bytes : envelope->bytes > wanted->bytes) {
		job_fail(job, envelope->call, "it sends %zu bytes to PE %d, which %s %zu",
			 envelope->bytes, channel->pe, wanted->exact ? "receives" : "has room for",
			 (size_t)wanted->bytes);
		return;
	}
	if (put(job, partner->peer, envelope->call,
		staged ? piece_at(job, job->rank, channel->pe, slot) : wanted->offset,
		bytes ? (const char *)envelope->buffer + send->moved : NULL, bytes))
		return;
	post(job, partner, channel,
	     (struct notice){ .kind = bytes == left ? NOTICE_LAST : NOTICE_PIECE, .bytes = bytes });
	note_piece(send, bytes);
	if (bytes < left || job_error(job))
		return;
	STAILQ_REMOVE_HEAD(&channel->invitations, link);
	channel->invited--;
	free(invitation);
	complete(job, partner, send, 0);
}

/* The mailbox's next slot, or -1 */
static int room(struct job *job, const struct partner *partner)
{
	return job_error(job) ? -1 : mailbox_room(job, partner->peer);
}

/* One call delivers a mailbox full at most. The partner rings our bell as it takes that. */
static void write_mail(struct job *job, struct partner *partner, size_t most)
{
	int deliveries = 0, slot;
	struct message *message;
	struct channel *channel;

	if (partner->heeded && !partner->told && room(job, partner) >= 0) {
		mailbox_post(job, partner->peer, &(struct notice){ .kind = NOTICE_LISTENING });
		partner->told = true;
	}
	while ((message = TAILQ_FIRST(&partner->uninvited)) && room(job, partner) >= 0) {
		TAILQ_REMOVE(&partner->uninvited, message, link);
		post(job, partner, message->channel,
		     (struct notice){ .kind = NOTICE_INVITATION,
				      .exact = message->envelope.exact,
				      .offset = message->offset,
				      .bytes = message->envelope.bytes });
	}
	for (channel = LIST_FIRST(&partner->channels); channel;
	     channel = LIST_NEXT(channel, link)) {
		size_t sends = count_of(channel->queues[true]);

		if (partner->listens && sends > max_u64(channel->offered[true], channel->invited) &&
		    room(job, partner) >= 0) {
			post(job, partner, channel,
			     (struct notice){ .kind = NOTICE_OFFER, .bytes = sends });
			channel->offered[true] = sends;
		}
		while (channel->invited && (message = first_of(channel->queues[true])) &&
		       message->envelope.bytes <= most && deliveries++ < MAILBOX_SLOTS &&
		       (slot = room(job, partner)) >= 0)
			deliver(job, partner, channel, slot);
	}
}

static struct message *any_with(const struct partner *partner)
{
	const struct channel *channel = LIST_FIRST(&partner->channels);

	while (channel && !any_of(channel))
		channel = LIST_NEXT(channel, link);
	return channel ? any_of(channel) : NULL;
}

void partner_abandon(struct job *job, struct partner *partner)
{
	read_mail(job, partner);
	TAILQ_INIT(&partner->uninvited);
	for (struct message *message; (message = any_with(partner));)
		complete(job, partner, message, SHMEMX_ERR_PE_FAILED);
}

void partner_advance(struct job *job, struct partner *partner, size_t most)
{
	/* Before the mail is read, which then holds all that such a partner has delivered. */
	int pe = partner->peer->pe;
	bool lost = pe_is_lost(job, pe), gone = job_has_departures(job) && departure_of(job, pe);

	if (job_error(job))
		return;
	if (lost)
		partner_abandon(job, partner);
	else if (read_mail(job, partner))
		return;
	else if (!gone)
		write_mail(job, partner, most);
	else if (any_with(partner))
		job_fail_without(job, any_with(partner)->envelope.call, pe);
	/* Each holds queues, of which a process has only so many. */
	if (!partner->uses && !LIST_EMPTY(&partner->channels))
		free_channels(LIST_NEXT(LIST_FIRST(&partner->channels), link), false);
}
