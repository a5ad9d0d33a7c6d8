// SPDX-License-Identifier: MIT
/* Broadcast. The root leaves a small message in the scratch; receivers fetch a large one. */
#include "coll/stage.h"

/* In the root's aux word, beside 1 + its source's offset: it has its own dest to write. */
#define ROOT_IS_BUSY ((uint64_t)1 << 63)

static bool is_root(const struct coll *coll)
{
	return coll->group->rank == coll->root;
}

static bool step_post_message(struct coll *coll)
{
	if (is_root(coll))
		copy_bytes(group_scratch(coll->group, coll->bytes, coll->group->epoch),
			   coll->source, coll->bytes);
	return true;
}

static bool step_read_message(struct coll *coll)
{
	if (!is_root(coll) || coll->to_root)
		copy_bytes(coll->dest,
			   group_scratch(coll->group, coll->bytes, coll->group->epoch - 1),
			   coll->bytes);
	return true;
}

static uint64_t *root_aux(struct coll *coll)
{
	return &group_words(coll->group, coll->root)->aux;
}

/* Only the root's source means anything. If that is private, its aux word stays 0. */
static bool step_announce(struct coll *coll)
{
	uint64_t offset;

	if (!is_root(coll) || coll->bytes < coll->group->job->tuning.broadcast_get_size)
		return true;
	offset = symmetric_offset(coll->group->job, coll->source, coll->bytes);
	if (offset != OFFSET_NONE)
		*root_aux(coll) = (offset + 1) | (coll->to_root ? ROOT_IS_BUSY : 0);
	return true;
}

/* The root pushes a head of the message and the receivers pull the rest, so all finish together. */
static bool step_copy(struct coll *coll)
{
	const struct group *group = coll->group;
	uint64_t aux =
		coll->bytes >= coll->group->job->tuning.broadcast_get_size ? *root_aux(coll) : 0;
	size_t head = coll->bytes;

	if (aux)
		head = aux & ROOT_IS_BUSY ? 0 : round_down(head / (size_t)group->size, 64);
	if (!is_root(coll)) {
		if (aux)
			move_get(coll, coll->root, coll->dest + head,
				 symmetric_address(group->job, (aux & ~ROOT_IS_BUSY) - 1) + head,
				 coll->bytes - head);
		return true;
	}
	for (int i = 1; head && i < group->size; i++)
		move_put(coll, rank_after(group, i), coll->dest, coll->source, head);
	if (coll->to_root && coll->dest != coll->source)
		copy_bytes(coll->dest, coll->source, coll->bytes);
	return true;
}

static bool step_retract(struct coll *coll)
{
	if (is_root(coll) && coll->bytes >= coll->group->job->tuning.broadcast_get_size)
		*root_aux(coll) = 0;
	return true;
}

int plan_broadcast(struct coll *coll)
{
	static coll_step *const small[] = { step_post_message, step_sync, step_read_message, NULL };
	static coll_step *const large[] = { step_announce, step_sync,	 step_copy,
					    step_sync,	   step_retract, NULL };
	const struct group *group = coll->group;
	uint64_t dest;

	if (require_rank(coll->call, "root PE", group, coll->root) ||
	    require_dest(coll, coll->bytes, &dest) ||
	    require_local(group->job, coll->call, "source", coll->source,
			  is_root(coll) ? coll->bytes : 0))
		return JOB_FAILED;
	return coll_choose(coll,
			   !coll->bytes				? steps_of_barrier :
			   group_scratch(group, coll->bytes, 0) ? small :
			   takes_stage(coll, dest, coll->bytes) ? stage_move(coll, coll->bytes) :
			   group->hierarchy			? hierarchical_broadcast :
								  large,
			   coll->bytes, (uint64_t)coll->root, dest);
}
