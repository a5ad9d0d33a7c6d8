// SPDX-License-Identifier: MIT
/* The relay's rounds. */
#include "coll/barrier.h"
#include "coll/stage.h"
#include "net/net.h"

/* A longer put fills messages by itself, and should leave at once. */
#define SHARING_BYTES (8 * KIB)
/* From step_gather() to step_turn() */
#define STEPS_OF_A_ROUND 7

static struct relay *relay_of(const struct coll *coll)
{
	return &coll->group->stage->relay;
}

static bool leads(const struct coll *coll)
{
	return !coll->group->hierarchy->local_rank;
}

size_t relay_pieces(const struct coll *coll)
{
	const struct stage *stage = coll->group->stage;

	return stage->longest ? (stage->longest - 1) / stage->piece + 1 : 1;
}

/* Whether the slots have a lane for each member, or for each host where that is enough */
static bool has_room(const struct coll *coll)
{
	const struct group *group = coll->group;

	if (group->size <= relay_most_lanes(group->job) || coll->op == COLL_BROADCAST)
		return true;
	return coll->op >= COLL_REDUCE && coll->op != COLL_REDUCE_SCATTER &&
	       coll->op != COLL_REDUCE_SCATTERV && relay_sums_hosts(coll) &&
	       group->hierarchy->hosts <= relay_most_lanes(group->job);
}

void relay_send(struct coll *coll, int host, uint64_t offset, const void *data, size_t bytes)
{
	struct group *group = coll->group;
	const struct segment *stage = &group->job->segments[SEGMENT_STAGE];
	/* A slot stays as it is until the others have shown, by a later signal, that they have it. */
	bool in_slot = (uintptr_t)data - (uintptr_t)stage->start < stage->size;
	struct net_op put = { .kind = OP_PUT,
			      .flags = (signals_all_hosts(group->hierarchy) ? NET_ANNOUNCED : 0) |
				       (bytes < SHARING_BYTES ? NET_MORE : 0) |
				       (in_slot ? 0 : NET_BLOCK),
			      .pe = group_peer(group, host_member(group->hierarchy, host, 0))->pe,
			      .offset = offset,
			      .bytes = bytes,
			      .local = (void *)data,
			      .deadline = coll->deadline };
	int err = bytes && !group_error(group) ? net_issue(group->job, coll->call, &put, NULL) : 0;

	if (err)
		group_break(group, err);
}

/* Does @work on piece @number, if there is one. A number that has gone below zero is none. */
static void on_piece(struct coll *coll, relay_work *work, size_t number)
{
	struct stage *stage = coll->group->stage;

	if (number >= relay_pieces(coll) || group_error(coll->group))
		return;
	stage->at = number * stage->piece;
	stage->relay.epoch = stage->relay.first + number;
	work(coll);
}

static void post_through(struct coll *coll, size_t last)
{
	struct relay *relay = relay_of(coll);

	while (relay->posted <= last && relay->posted < relay_pieces(coll))
		on_piece(coll, relay->ops->post, relay->posted++);
}

/* Takes the piece whose last hop was in the round before the current one. */
static void take_arrived(struct coll *coll)
{
	const struct relay *relay = relay_of(coll);

	on_piece(coll, relay->ops->take, relay->round - 1 - (relay->takes_early ? 0 : relay->lag));
}

/* Nothing may be put into a host's stage before its leader has mapped it. */
static bool step_open(struct coll *coll)
{
	if (!coll->phase && coll->group->stage)
		return true;
	if (!coll->phase && stage_open(coll))
		return group_break(coll->group, JOB_FAILED);
	return step_sync(coll);
}

static int host_of_root(const struct coll *coll)
{
	if (coll->op != COLL_BROADCAST && coll->op != COLL_GATHER && coll->op != COLL_REDUCE_ROOT)
		return -1;
	return host_of_member(coll->group, coll->root);
}

static bool step_begin(struct coll *coll)
{
	struct group *group = coll->group;
	struct stage *stage = group->stage;

	if (!has_room(coll))
		return group_break(
			group,
			job_fail(
				group->job, coll->call,
				"with %d PEs on a host, the stage has room for %d members, not %d; use shmem_malloc, or a smaller team",
				group->job->window->plan.fullest_host, relay_most_lanes(group->job),
				group->size));
	stage_clear(group);
	stage->relay = (struct relay){
		.ops = coll->op >= COLL_REDUCE && relay_sums_hosts(coll) ? &relayed_folds :
									   &relayed_moves,
		.first = group->epoch,
		.root_host = host_of_root(coll),
	};
	coll->staging->lay_out(coll);
	if (group_error(group))
		return true;
	stage->relay.ops->begin(coll);
	post_through(coll, 0);
	return true;
}

/* The first piece has no earlier round in which the members could meet and combine it. */
static bool step_combine_first(struct coll *coll)
{
	const struct relay *relay = relay_of(coll);

	if (!relay->combines)
		return true;
	if (!coll_pass(coll, &host_gathering) ||
	    (!group_error(coll->group) && !coll_pass(coll, &host_release)))
		return false;
	coll->phase = 0;
	on_piece(coll, relay->ops->combine, 0);
	post_through(coll, 1);
	return true;
}

static bool step_gather(struct coll *coll)
{
	return coll_pass(coll, &host_gathering);
}

static bool step_ship(struct coll *coll)
{
	const struct relay *relay = relay_of(coll);

	if (!leads(coll))
		return true;
	if (relay->lag)
		on_piece(coll, relay->ops->ship_turned, relay->round - relay->lag);
	on_piece(coll, relay->ops->ship, relay->round);
	if (signals_all_hosts(coll->group->hierarchy) && !group_error(coll->group))
		signal_hosts(coll);
	return true;
}

/* To combine the next piece, members must know that all of their host have posted it. */
static bool step_meet(struct coll *coll)
{
	const struct relay *relay = relay_of(coll);

	return !relay->combines || relay->round + 1 >= relay_pieces(coll) ||
	       coll_pass(coll, &host_release);
}

static bool step_work(struct coll *coll)
{
	const struct relay *relay = relay_of(coll);

	if (relay->lag > 1)
		on_piece(coll, relay->ops->turn, relay->round - 1);
	take_arrived(coll);
	if (relay->combines)
		on_piece(coll, relay->ops->combine, relay->round + 1);
	post_through(coll, relay->round + 1 + relay->combines);
	return true;
}

/* A signal that goes by way of a third host could overtake the data. */
static bool step_deliver(struct coll *coll)
{
	return !leads(coll) || signals_all_hosts(coll->group->hierarchy) || complete_remote(coll);
}

/* Unless this was the last round, the next step is to gather again. */
static bool step_turn(struct coll *coll)
{
	struct relay *relay = relay_of(coll);

	if (!relay->round && relay->ops->read_labels)
		on_piece(coll, relay->ops->read_labels, 0);
	if (relay->lag == 1)
		on_piece(coll, relay->ops->turn, relay->round);
	post_through(coll, ++relay->round);
	if (relay->round < relay_pieces(coll) + relay->lag)
		coll->step -= STEPS_OF_A_ROUND;
	else
		take_arrived(coll);
	return true;
}

static bool step_finish(struct coll *coll)
{
	if (!relay_of(coll)->may_overflow)
		return true;
	if (!step_sync(coll))
		return false;
	coll->staging->finish(coll);
	return true;
}

coll_step *const relayed_steps[] = { step_open, step_begin, step_combine_first, step_gather,
				     step_ship, step_meet,  step_work,		step_deliver,
				     step_sync, step_turn,  step_finish,	NULL };
