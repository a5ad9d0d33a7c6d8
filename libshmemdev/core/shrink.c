// SPDX-License-Identifier: MIT
/*
 * Shrinking a communicator: its surviving members make a new one, with a job file and a secret of its
 * own, which no lost member can touch. The old one has failed, so its waits and collectives are of no
 * use. The members meet in rounds instead, after each of which all count the same members as lost:
 *
 *	round 1    The lowest survivor then makes a unique id, and leaves it in a spare sync block.
 *	round 2    The others fetch it, and all start the new communicator.
 *	round 3    Nobody returns that communicator unless all do.
 *
 * If round 2 or 3 has lost another member, all drop what they have made and begin again.
 */
#include <stdlib.h>
#include <string.h>

#include "boot/boot.h"
#include "core/comm.h"
#include "core/team.h"
#include "net/quorum.h"

#define LOOK_AGAIN MSEC

struct shrink;

struct roll_ops {
	uint64_t (*enter)(struct job *old);
	/* Returns whether the round has closed, and then sets @settled. Sets @losses in any case. */
	bool (*look)(struct shrink *shrink);
	bool (*is_lost)(const struct shrink *shrink, int pe); /* as of that round */
};

struct shrink {
	struct job *old;
	const char *call;
	const struct roll_ops *ops;
	uint64_t round;
	struct roll roll;
	uint32_t planned; /* the losses that the new communicator allows for */
	char why[300]; /* the shrink has failed */
};

static uint64_t enter_quorum(struct job *old)
{
	return quorum_enter(old, ROUND_PLAIN);
}

static bool look_at_quorum(struct shrink *shrink)
{
	shrink->roll = quorum_roll(shrink->old);
	return shrink->roll.round >= shrink->round;
}

static bool is_lost_to_quorum(const struct shrink *shrink, int pe)
{
	return quorum_loss_of(shrink->old, pe) - 1 < shrink->roll.settled;
}

static uint64_t enter_in_file(struct job *old)
{
	return fetch_add(&old->shared->rounds, 1) + 1;
}

static bool has_missed_round(const struct shrink *shrink, int pe)
{
	return rounds_of(shrink->old, pe) < shrink->round;
}

/* On one host a death is certain, and the count of rounds of a PE that has gone is final. */
static bool look_in_file(struct shrink *shrink)
{
	const struct job *old = shrink->old;
	struct roll roll = { 0 };
	bool full = true;

	for (int pe = 0; pe < old->npes; pe++) {
		const struct shmemdev_status_pe *status = &record_of(old, pe)->status;
		bool gone = life_has_died(load_acquire(&status->life)) ||
			    load_acquire(&status->state) == SHMEMDEV_PE_FINALIZED;
		bool missing = has_missed_round(shrink, pe);

		full &= gone || !missing;
		roll.losses += gone;
		roll.settled += missing;
	}
	shrink->roll = roll;
	return full;
}

static bool caller_interrupts(const struct job *old)
{
	const shmemx_comm_config_t *config = &old->comm->config;

	return config->interrupted && config->interrupted(config->arg);
}

/* A round that has closed stays passed: after the last, the others go, and would seem to leave us out. */
static bool meet(struct shrink *shrink)
{
	uint64_t began = clock_now();

	shrink->round = shrink->ops->enter(shrink->old);
	for (int looks = 1; !shrink->ops->look(shrink); looks++) {
		uint64_t timeout = job_timeout(shrink->old);

		if (shrink->roll.left_out)
			append(shrink->why, sizeof(shrink->why), "this member is left out: %s",
			       shrink->roll.left_out);
		else if (timeout && clock_now() - began > timeout + quorum_patience(shrink->old))
			append(shrink->why, sizeof(shrink->why),
			       "timed out (%s): a member that still runs has not called it",
			       timeout_words(shrink->old).text);
		else if (looks % 64 == 0 && caller_interrupts(shrink->old))
			append(shrink->why, sizeof(shrink->why), "the wait was interrupted");
		if (*shrink->why)
			return false;
		clock_sleep(LOOK_AGAIN);
	}
	return true;
}

/* No communicator has a team in this slot. */
static uint64_t place_of_id(const struct job *old, int pe)
{
	return window_sync_block(old, pe, SLOT_LIVING);
}

_Static_assert(sizeof(shmemx_uniqueid_t) <= SYNC_BLOCK_BYTES, "an id fits a sync block");

static bool fetch_id(struct job *old, int maker, shmemx_uniqueid_t *id)
{
	if (pe_is_remote(old, maker))
		return quorum_fetch(old, maker, place_of_id(old, maker), id, sizeof(*id));
	memcpy(id, symmetric_address(old, place_of_id(old, maker)), sizeof(*id));
	return true;
}

static int is_spoilt(void *arg)
{
	struct shrink *shrink = arg;

	shrink->ops->look(shrink);
	return shrink->roll.losses != shrink->planned || shrink->roll.left_out ||
	       caller_interrupts(shrink->old);
}

/* Sets @ranks, and the place of this member. */
static void plan(struct shrink *shrink, shmemx_comm_config_t *config, int *ranks)
{
	shrink->planned = shrink->roll.settled;
	config->nranks = 0;
	for (int pe = 0; pe < shrink->old->npes; pe++) {
		if (pe == shrink->old->rank)
			config->rank = config->nranks;
		if (!shrink->ops->is_lost(shrink, pe))
			ranks[config->nranks++] = pe;
	}
}

/* Follows round 1. Returns false if it must be done again, and otherwise @job runs or has failed. */
static bool attempt(struct shrink *shrink, struct job *job, int *ranks)
{
	shmemx_comm_config_t *config = &job->comm->config;
	struct job *old = shrink->old;
	shmemx_uniqueid_t id;

	plan(shrink, config, ranks);
	if (!config->rank) {
		if (uid_make(job, shrink->call, &id, old->net))
			memset(&id, 0, sizeof(id));
		memcpy(symmetric_address(old, place_of_id(old, old->rank)), &id, sizeof(id));
	}
	if (!meet(shrink) || shrink->roll.settled != shrink->planned) {
		if (!config->rank)
			uid_withdraw(&id);
		return *shrink->why;
	}
	if (!fetch_id(old, ranks[0], &id) || !id.opaque[0]) {
		job_fail(job, shrink->call, "no unique id has come from PE %d on %s", ranks[0],
			 host_name(old, ranks[0]));
	} else {
		config->id = &id;
		config->allgather = NULL;
		job->comm->spoilt = is_spoilt;
		job->comm->spoilt_arg = shrink;
		comm_start(job, shrink->call);
		job->comm->spoilt = NULL;
		config->id = NULL;
	}
	return !meet(shrink) || shrink->roll.settled == shrink->planned;
}

static struct job *start_anew(struct job *job, const char *call, const struct comm *heritage)
{
	if (job) {
		job_retire(job);
		comm_close(job, call);
		comm_free(job);
	}
	return comm_allocate(heritage);
}

struct job *comm_shrink(struct job *old, const char *call, const struct comm *heritage, int *ranks)
{
	static const struct roll_ops in_file = { enter_in_file, look_in_file, has_missed_round };
	static const struct roll_ops by_quorum = { enter_quorum, look_at_quorum,
						   is_lost_to_quorum };
	struct shrink shrink = { old, call, old->net ? &by_quorum : &in_file };
	struct job *job = NULL;
	int err;

	/* This brings the other members here. */
	job_fail(old, call, "the communicator is being shrunk");
	err = old->net ? quorum_start(old, NULL) : 0;
	if (err)
		append(shrink.why, sizeof(shrink.why), THREAD_REFUSED, strerror(err));
	if (!err && meet(&shrink)) {
		do
			job = start_anew(job, call, heritage);
		while (job && !attempt(&shrink, job, ranks));
	}
	quorum_stop(old);
	if (!*shrink.why)
		return job;
	job = start_anew(job, call, heritage);
	if (job) {
		job->rank = old->rank;
		job_fail(job, call, "%s", shrink.why);
	}
	return job;
}
