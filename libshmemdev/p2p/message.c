// SPDX-License-Identifier: MIT
/* Starting messages, and waiting for them. channel.h tells how they travel. */
#include <inttypes.h>
#include <stdlib.h>

#include "coll/steps.h"
#include "mem/gpu_ranges.h"
#include "p2p/channel.h"
#include "status/members.h"

/* The most that a send copies in the call that starts it */
#define PROMPT_BYTES (64 * KIB)
/* When some message of a destroyed team has no partner, those that do get this long to finish. */
#define MATCHING_TIME (200 * MSEC)

/* Drops the lock, and returns whether any message is left. */
static bool advance_all(struct job *job, size_t most)
{
	struct messages *messages = job->messages;
	bool left;

	do {
		for (struct partner *partner = LIST_FIRST(&messages->busy), *next; partner;
		     partner = next) {
			next = LIST_NEXT(partner, link);
			partner_advance(job, partner, most);
		}
	} while (!TAILQ_EMPTY(&messages->unmatched) && wildcards_advance(job));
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

	/* While we look, the progress thread need not be woken for each piece. */
	if (!hurried && !wait_will_sleep(&awaited->waiter))
		fetch_add(&job->attention, 1);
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
	if (message && message->channel) {
		int pe = message->channel->pe;

		record->object =
			hash_mix(hash_mix(UINT64_MAX, (uint64_t)job->rank), message->channel->key);
		members_add(&(struct member_writer){ record, job->npes }, pe);
		describe_wait(record, " for PE %d", pe);
	} else if (message) {
		record->object = hash_mix(UINT64_MAX, (uint64_t)job->rank);
		describe_wait(record, " for any PE");
	}
	if (message)
		describe_wait(record, " to %s %zu bytes",
			      message->envelope.sending ? "receive" : "send",
			      message->envelope.bytes);
	if (message && message->envelope.tag)
		describe_wait(record, " with tag %" PRIu64, message->envelope.tag);
	pthread_mutex_unlock(&job->messages->lock);
}

const struct queue_ops message_ops = {
	{ SHMEMDEV_WAIT_COLLECTIVE, WAIT_YIELD, describe, wait_watch_sync },
	.on_own_bell = true,
	.spins_anew = true,
	.advance = advance,
	.leave = leave,
};

static bool is_wildcard(const struct envelope *envelope)
{
	return envelope->rank == SHMEMX_ANY_PE && !envelope->sending && !envelope->exact;
}

/* Gives the @offset of a receive's buffer. */
static int check(struct group *group, const struct envelope *envelope, uint64_t *offset)
{
	const char *call = envelope->call;

	if (job_error(group->job) ||
	    require_host_memory(group->job, call, "the buffer", envelope->buffer) ||
	    require_local(group->job, call, "the buffer", envelope->buffer, envelope->bytes) ||
	    (!is_wildcard(envelope) && require_rank(call, "PE", group, envelope->rank)))
		return JOB_FAILED;
	if (envelope->sending)
		return 0;
	if (require_either(group, call, "the buffer", envelope->buffer, envelope->bytes, WRITTEN,
			   offset))
		return JOB_FAILED;
	return *offset == OFFSET_PRIVATE ? stage_map(group->job, call) : 0;
}

static void count_for_receiver(struct group *group, const struct envelope *envelope)
{
	int receiver = envelope->sending ? envelope->rank : group->rank;
	uint64_t number = hash_mix(hash_mix(1, (uint64_t)receiver), envelope->tag);

	store_relaxed(&group->unreceived,
		      group->unreceived + (envelope->sending ? number : -number));
}

int message_start(struct group *group, const struct envelope *envelope, uint64_t *id)
{
	struct job *job = group->job;
	struct message *message;
	uint64_t offset = 0;

	if (check(group, envelope, &offset))
		return JOB_FAILED;
	message = job_alloc(job, envelope->call, 1, sizeof(*message));
	if (!message)
		return JOB_FAILED;
	*message = (struct message){ .request.call = envelope->call,
				     .envelope = *envelope,
				     .offset = offset };
	pthread_mutex_lock(&job->messages->lock);
	if (is_wildcard(envelope) ? wildcard_post(group, message) : channel_post(group, message)) {
		pthread_mutex_unlock(&job->messages->lock);
		free(message);
		return JOB_FAILED;
	}
	*id = message->request.id;
	count_for_receiver(group, envelope);
	if (TAILQ_EMPTY(&job->messages->unmatched)) {
		partner_advance(job, partner_of(group, envelope->rank), PROMPT_BYTES);
		pthread_mutex_unlock(&job->messages->lock);
	} else {
		advance_all(job, PROMPT_BYTES);
	}
	return job_error(job);
}

void messages_abandon(struct job *job)
{
	struct messages *messages = job->messages;

	pthread_mutex_lock(&messages->lock);
	wildcards_abandon(job);
	while (!LIST_EMPTY(&messages->busy))
		partner_abandon(job, LIST_FIRST(&messages->busy));
	messages->recoveries++;
	pthread_mutex_unlock(&messages->lock);
}

/* Copies an open message of @team, or of any team, to @found. */
static bool find_open(struct messages *messages, const struct group *team, bool only_unmatched,
		      struct message *found)
{
	const struct message *message;
	const struct partner *partner;

	pthread_mutex_lock(&messages->lock);
	message = TAILQ_FIRST(&messages->unmatched);
	while (message && team && message->team != team)
		message = TAILQ_NEXT(message, link);
	for (partner = LIST_FIRST(&messages->busy); partner && !only_unmatched;
	     partner = LIST_NEXT(partner, link))
		for (const struct channel *channel = LIST_FIRST(&partner->channels);
		     channel && !message; channel = LIST_NEXT(channel, link))
			message = !team || channel->key == key_of(team) ? any_of(channel) : NULL;
	if (message)
		*found = *message;
	pthread_mutex_unlock(&messages->lock);
	return message;
}

int messages_match(struct job *job, const char *call, const struct group *team)
{
	struct message open;
	int err = 0;

	while (!err && find_open(job->messages, team, true, &open))
		err = request_wait(call, open.request.id);
	return err;
}

int messages_drain(struct job *job, const char *call, const struct group *team, bool matched)
{
	struct message open;
	int err = 0;

	while (!err && find_open(job->messages, team, false, &open))
		err = request_wait_until(call, open.request.id,
					 matched ? SHMEMX_NO_DEADLINE :
						   clock_now() + MATCHING_TIME);
	if (err != SHMEMX_ERR_TIMEOUT)
		return err;
	if (!open.channel)
		return job_fail(job, call,
				"the team still has a %s of %zu bytes, which no PE has sent",
				open.envelope.call, open.envelope.bytes);
	return job_fail(job, call,
			"the team still has a %s of %zu bytes, which its PE %d has not %s",
			open.envelope.call, open.envelope.bytes, open.envelope.rank,
			open.envelope.sending ? "received" : "sent");
}

int messages_open(struct job *job, const char *call)
{
	job->messages = job_alloc(
		job, call, 1, sizeof(struct messages) + (size_t)job->npes * sizeof(struct partner));
	if (!job->messages)
		return JOB_FAILED;
	TAILQ_INIT(&job->messages->unmatched);
	TAILQ_INIT(&job->messages->matched);
	return 0;
}

void messages_close(struct job *job)
{
	struct messages *messages = job->messages;

	if (!messages)
		return;
	for (int pe = 0; pe < job->npes; pe++)
		partner_close(&messages->partners[pe]);
	TAILQ_CONCAT(&messages->matched, &messages->unmatched, link);
	for (struct message *wildcard = TAILQ_FIRST(&messages->matched), *next; wildcard;
	     wildcard = next) {
		next = TAILQ_NEXT(wildcard, link);
		queue_close(wildcard->queue);
	}
	free(messages);
	job->messages = NULL;
}
