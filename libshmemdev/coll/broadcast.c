// SPDX-License-Identifier: MIT
/*
 * Broadcast. The root leaves a small message in the scratch; receivers fetch a large one.
 *
 * In a team that follows its tree, a small message is a barrier's cargo, and a large one spreads: to one
 * member of each package, then of each NUMA node, then of each cache, and from there to all the others.
 */
#include "coll/stage.h"
#include "coll/tree.h"

/* In the root's aux word, beside 1 + its source's offset: it has its own dest to write. */
#define ROOT_IS_BUSY ((uint64_t)1 << 63)

static bool is_root(const struct coll *coll)
{
	return coll->group->rank == coll->root;
}

/* Whether the root changes its source by writing its own dest */
static bool root_spoils_source(const struct coll *coll)
{
	return is_root(coll) && coll->to_root && coll->dest != coll->source &&
	       ranges_overlap(coll->dest, coll->bytes, coll->source, coll->bytes);
}

/* On the root: where the others can read its source, or OFFSET_NONE */
static uint64_t source_offset(const struct coll *coll)
{
	return root_spoils_source(coll) ?
		       OFFSET_NONE :
		       symmetric_offset(coll->group->job, coll->source, coll->bytes);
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

/* Only the root's source means anything. If the others cannot read that, its aux word stays 0. */
static bool step_announce(struct coll *coll)
{
	uint64_t offset;

	if (!is_root(coll) || coll->bytes < coll->group->job->tuning.broadcast_get_size)
		return true;
	offset = source_offset(coll);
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

static bool step_load_message(struct coll *coll)
{
	char *cargo = cargo_load(coll->group, coll->bytes, NULL);

	if (is_root(coll))
		copy_bytes(cargo, coll->source, coll->bytes);
	return true;
}

static bool step_unload_message(struct coll *coll)
{
	if (!is_root(coll) || coll->to_root)
		copy_bytes(coll->dest, coll->group->tree->landed, coll->bytes);
	return true;
}

/* The member that holds the vector for our part at @level */
static int holder_of(const struct tree_path *path, int level)
{
	struct range part = path->parts[level];
	int origin = path->places[path->origin];

	return origin >= part.first && origin < part.end ? path->origin : path->ranks[part.first];
}

static const char *copy_held_by(const struct coll *coll, int rank)
{
	const struct tree_path *path = coll->group->tree;

	return rank == path->origin ? path->vector : coll->dest;
}

/* If our cache's holder is that of its part at @level, each member of the cache fetches it a slice. */
static void fetch_for_holder(struct coll *coll, int level)
{
	const struct tree_path *path = coll->group->tree;
	int holder = holder_of(path, 0), from = holder_of(path, level + 1);
	struct range cache = path->parts[0];
	struct slice slice = slice_of(coll->bytes, path->places[coll->group->rank] - cache.first,
				      cache.end - cache.first);
	const char *source = copy_held_by(coll, from);
	size_t end = slice.offset + slice.bytes;
	_Alignas(64) char spare[16 * KIB];

	if (holder != holder_of(path, level) || holder == from)
		return;
	for (size_t at = slice.offset; at < end; at += sizeof(spare)) {
		size_t bytes = min_u64(sizeof(spare), end - at);

		move_put(coll, holder, coll->dest + at,
			 move_view(coll, from, source + at, bytes, spare), bytes);
	}
}

/* @aux counts the levels that are done, from the top. */
bool step_spread(struct coll *coll)
{
	const struct tree_path *path = coll->group->tree;
	int holder = holder_of(path, 0);

	while (coll->aux < LOCALITY_LEVELS) {
		int level = LOCALITY_LEVELS - 1 - (int)coll->aux++;

		if (path->divided[level]) {
			fetch_for_holder(coll, level);
			return sync_and_repeat(coll);
		}
	}
	if (holder != coll->group->rank)
		move_get(coll, holder, coll->dest, copy_held_by(coll, holder), coll->bytes);
	return true;
}

/*
 * The cargo is the symmetric offset of the root's source. A private source must first go to the root's
 * dest (OFFSET_PRIVATE). Where that may not be written, the root puts it everywhere (OFFSET_NONE).
 */
static bool step_load_offset(struct coll *coll)
{
	char *cargo = cargo_load(coll->group, sizeof(uint64_t), NULL);
	uint64_t offset;

	if (!is_root(coll))
		return true;
	offset = source_offset(coll);
	offset = offset == OFFSET_NONE && coll->to_root ? OFFSET_PRIVATE : offset;
	memcpy(cargo, &offset, sizeof(offset));
	return true;
}

/* The barrier after it waits for what the root copies here, and is skipped if that is nothing. */
static bool step_unload_offset(struct coll *coll)
{
	const struct group *group = coll->group;
	struct tree_path *path = group->tree;
	uint64_t offset;

	memcpy(&offset, path->landed, sizeof(offset));
	path->origin = coll->root;
	coll->aux = 0;
	if (offset < OFFSET_PRIVATE) {
		path->vector = symmetric_address(group->job, offset);
		coll->step++;
	} else if (offset == OFFSET_PRIVATE) {
		path->vector = coll->dest;
		if (is_root(coll))
			copy_bytes(coll->dest, coll->source, coll->bytes);
	} else {
		for (int i = 1; is_root(coll) && i < group->size; i++)
			move_put(coll, rank_after(group, i), coll->dest, coll->source, coll->bytes);
		/* Only the last barrier is left to do. */
		while (coll->step[2])
			coll->step++;
	}
	return true;
}

static bool step_copy_own(struct coll *coll)
{
	if (is_root(coll) && coll->to_root && coll->dest != coll->group->tree->vector)
		copy_bytes(coll->dest, coll->source, coll->bytes);
	return true;
}

static coll_step *const by_scratch[] = { step_post_message, step_sync, step_read_message, NULL };
static coll_step *const large[] = { step_announce, step_sync,	 step_copy,
				    step_sync,	   step_retract, NULL };

/* Also for no bytes, in any group */
static NOINLINE int plan_on_tree(struct coll *coll, uint64_t dest)
{
	static coll_step *const as_cargo[] = { step_load_message, step_sync, step_unload_message,
					       NULL };
	static coll_step *const spread[] = { step_load_offset, step_sync,   step_unload_offset,
					     step_sync,	       step_spread, step_copy_own,
					     step_sync,	       NULL };
	bool spreads = coll->bytes >= coll->group->job->tuning.tree_broadcast_size;

	return coll_choose(coll,
			   !coll->bytes				      ? steps_of_barrier :
			   suits_cargo(coll)			      ? as_cargo :
			   group_scratch(coll->group, coll->bytes, 0) ? by_scratch :
			   takes_stage(coll, dest, coll->bytes) ? stage_move(coll, coll->bytes) :
			   spreads				? spread :
								  large,
			   coll->bytes, (uint64_t)coll->root, dest);
}

int plan_broadcast(struct coll *coll)
{
	const struct group *group = coll->group;
	uint64_t dest;

	if (require_rank(coll->call, "root PE", group, coll->root) ||
	    require_dest(coll, coll->bytes, &dest) ||
	    require_local(group->job, coll->call, "source", coll->source,
			  is_root(coll) ? coll->bytes : 0))
		return JOB_FAILED;
	if (unlikely(coll->bytes <= group->tree_bytes))
		return plan_on_tree(coll, dest);
	if (group->hierarchy && root_spoils_source(coll) && !group_scratch(group, coll->bytes, 0) &&
	    tolerate_overlap(coll))
		return JOB_FAILED;
	return coll_choose(coll,
			   group_scratch(group, coll->bytes, 0) ? by_scratch :
			   takes_stage(coll, dest, coll->bytes) ? stage_move(coll, coll->bytes) :
			   group->hierarchy			? hierarchical_broadcast :
								  large,
			   coll->bytes, (uint64_t)coll->root, dest);
}
