// SPDX-License-Identifier: MIT
/* Gather and scatter. Each member copies its own block, so the root is no bottleneck. */
#include "coll/stage.h"

static bool is_root(const struct coll *coll)
{
	return coll->group->rank == coll->root;
}

static size_t all_blocks(const struct coll *coll)
{
	return size_mul(coll->bytes, (size_t)coll->group->size);
}

static size_t own_block(const struct coll *coll)
{
	return coll->bytes * (size_t)coll->group->rank;
}

static char *scratch_of_blocks(const struct coll *coll, uint64_t epoch)
{
	return scratch_of_shares(coll->group, coll->bytes, epoch);
}

static bool step_read_all(struct coll *coll)
{
	if (is_root(coll))
		copy_bytes(coll->dest, scratch_of_blocks(coll, coll->group->epoch - 1),
			   all_blocks(coll));
	return true;
}

static bool step_put_own(struct coll *coll)
{
	move_put_bulk(coll, coll->root, coll->dest + own_block(coll), coll->source, coll->bytes,
		      all_blocks(coll));
	return true;
}

/* @blocks is the buffer of which only the root's counts, and @block the local one. */
static int plan(struct coll *coll, coll_step *const *small, coll_step *const *large,
		const void *blocks, const void *block)
{
	struct job *job = coll->group->job;
	bool gathers = coll->op == COLL_GATHER;
	uint64_t offset;

	if (require_rank(coll->call, "root PE", coll->group, coll->root) ||
	    require_either(coll->group, coll->call, gathers ? "dest" : "source", blocks,
			   all_blocks(coll),
			   !is_root(coll) ? UNUSED :
			   gathers	  ? WRITTEN :
					    READ,
			   &offset) ||
	    require_local(job, coll->call, "the local buffer", block, coll->bytes) ||
	    (is_root(coll) && require_own_block(coll, blocks, block)))
		return JOB_FAILED;
	return coll_choose(coll,
			   !coll->bytes				  ? steps_of_barrier :
			   scratch_of_blocks(coll, 0)		  ? small :
			   takes_stage(coll, offset, coll->bytes) ? stage_move(coll, coll->bytes) :
								    large,
			   coll->bytes, (uint64_t)coll->root, offset);
}

int plan_gather(struct coll *coll)
{
	static coll_step *const small[] = { step_post, step_sync, step_read_all, NULL };
	static coll_step *const large[] = { step_sync, step_put_own, step_sync, NULL };

	return plan(coll, small, large, coll->dest, coll->source);
}

static bool step_post_all(struct coll *coll)
{
	if (is_root(coll))
		copy_bytes(scratch_of_blocks(coll, coll->group->epoch), coll->source,
			   all_blocks(coll));
	return true;
}

static bool step_read_own(struct coll *coll)
{
	copy_bytes(coll->dest, scratch_of_blocks(coll, coll->group->epoch - 1) + own_block(coll),
		   coll->bytes);
	return true;
}

static bool step_get_own(struct coll *coll)
{
	move_get(coll, coll->root, coll->dest, coll->source + own_block(coll), coll->bytes);
	return true;
}

int plan_scatter(struct coll *coll)
{
	static coll_step *const small[] = { step_post_all, step_sync, step_read_own, NULL };
	static coll_step *const large[] = { step_sync, step_get_own, step_sync, NULL };

	return plan(coll, small, large, coll->source, coll->dest);
}
