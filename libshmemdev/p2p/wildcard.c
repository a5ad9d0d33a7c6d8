// SPDX-License-Identifier: MIT
/* Receives from any member. Each has a queue of its own, as they may complete in any order. */
#include <stdlib.h>

#include "p2p/channel.h"

/* While it is unmatched, we read the mail of all members, and the team counts it as that. */
static void heed_all(struct message *wildcard, int change)
{
	struct group *team = wildcard->team;

	for (int rank = 0; rank < team->size; rank++) {
		partner_of(team, rank)->heeded = true;
		partner_use(team->job->messages, partner_of(team, rank), change);
	}
	store_relaxed(&team->unmatched, team->unmatched + (uint64_t)change);
}

int wildcard_post(struct group *group, struct message *message)
{
	struct messages *messages = group->job->messages;

	message->queue = queue_open(group->job, message->envelope.call, &message_ops, message);
	if (!message->queue)
		return JOB_FAILED;
	message->team = group;
	request_post(message->queue, &message->request);
	TAILQ_INSERT_TAIL(&messages->unmatched, message, link);
	heed_all(message, 1);
	messages->news = true;
	return 0;
}

static void stop_matching(struct messages *messages, struct message *wildcard)
{
	heed_all(wildcard, -1);
	TAILQ_REMOVE(&messages->unmatched, wildcard, link);
	TAILQ_INSERT_TAIL(&messages->matched, wildcard, link);
}

void wildcard_complete(struct message *wildcard, int status)
{
	struct queue *queue = wildcard->queue;
	struct job *job = queue->job;

	TAILQ_REMOVE(&job->messages->matched, wildcard, link);
	request_complete(queue, status);
	queue_close(queue);
	bell_ring_for(&job->shared->bell, OFFSET_SYNC);
}

static void give_up(struct messages *messages, struct message *wildcard)
{
	stop_matching(messages, wildcard);
	wildcard_complete(wildcard, SHMEMX_ERR_PE_FAILED);
}

void wildcards_abandon(struct job *job)
{
	while (!TAILQ_EMPTY(&job->messages->unmatched))
		give_up(job->messages, TAILQ_FIRST(&job->messages->unmatched));
}

/* A member that has more sends open than we have receives for, or -1 */
static int find_sender(struct messages *messages, const struct message *wildcard)
{
	const struct group *team = wildcard->team;

	for (unsigned int i = 0; i < (unsigned int)team->size; i++) {
		int rank = (int)((messages->turn + i) % (unsigned int)team->size);
		const struct channel *channel =
			channel_find(partner_of(team, rank), key_of(team), wildcard->envelope.tag);

		if (channel && channel->offered[false] > count_of(channel->queues[false]))
			return rank;
	}
	return -1;
}

static bool match(struct job *job, struct message *wildcard)
{
	int rank = find_sender(job->messages, wildcard);
	struct message *receive =
		rank < 0 ? NULL : job_alloc(job, wildcard->envelope.call, 1, sizeof(*receive));

	if (!receive)
		return false;
	*receive = (struct message){ .request.call = wildcard->envelope.call,
				     .envelope = wildcard->envelope,
				     .offset = wildcard->offset,
				     .wildcard = wildcard };
	receive->envelope.rank = rank;
	if (channel_post(wildcard->team, receive)) {
		free(receive);
		return false;
	}
	job->messages->turn = (unsigned int)rank + 1;
	stop_matching(job->messages, wildcard);
	return true;
}

static bool has_lost_member(const struct group *team)
{
	for (int rank = 0; team->job->survives && rank < team->size; rank++)
		if (pe_is_lost(team->job, group_peer(team, rank)->pe))
			return true;
	return false;
}

/* One that may never be matched gets one more look at the mail, and is given up after that. */
bool wildcards_advance(struct job *job)
{
	struct messages *messages = job->messages;
	bool news = messages->news, again = false;

	messages->news = false;
	for (struct message *wildcard = TAILQ_FIRST(&messages->unmatched), *next;
	     wildcard && !job_error(job); wildcard = next) {
		int missing = group_missing(wildcard->team, SHMEMX_ANY_PE);

		next = TAILQ_NEXT(wildcard, link);
		if (news && match(job, wildcard))
			again = true;
		else if (!wildcard->doomed)
			again |= wildcard->doomed = missing >= 0 || has_lost_member(wildcard->team);
		else if (missing >= 0)
			job_fail_without(job, wildcard->envelope.call, missing);
		else
			give_up(messages, wildcard);
	}
	return again;
}
