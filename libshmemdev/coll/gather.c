// SPDX-License-Identifier: MIT
/* Gather and scatter. Each member copies its own block, so the root is no bottleneck. */
#include "coll/shards.h"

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

static char *scratch_of_blocks(const struct coll *coll, uint64_t turn)
{
	return scratch_of_shares(coll->group, coll->bytes, turn);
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

/* @blocks is the symmetric buffer, and @block the local one. */
static void set_buffers(struct coll *coll, void *dest, const void *source, const void *blocks,
			const void *block)
{
	coll->root = require_rank(coll->call, "root PE", coll->group, (int)coll->detail);
	coll_set_buffers(coll, dest, source,
			 require_symmetric(coll->call, blocks, all_blocks(coll)), 0);
	require_local(coll->call, "the local buffer", block, coll->bytes);
	if (is_root(coll))
		require_own_block(coll->call, coll->group, blocks, block, coll->bytes);
}

void coll_gather(const char *call, struct group *group, void *dest, const void *source,
		 size_t bytes, int root)
{
	static coll_step *const small[] = { step_post, step_sync, step_read_all, NULL };
	static coll_step *const large[] = { step_sync, step_put_own, step_sync, NULL };
	struct coll coll;

	coll_begin(&coll, call, group, COLL_GATHER, bytes, (uint64_t)root);
	set_buffers(&coll, dest, source, dest, source);
	coll_run(&coll, scratch_of_blocks(&coll, 0) ? small : large);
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

void coll_scatter(const char *call, struct group *group, void *dest, const void *source,
		  size_t bytes, int root)
{
	static coll_step *const small[] = { step_post_all, step_sync, step_read_own, NULL };
	static coll_step *const large[] = { step_sync, step_get_own, step_sync, NULL };
	struct coll coll;

	coll_begin(&coll, call, group, COLL_SCATTER, bytes, (uint64_t)root);
	set_buffers(&coll, dest, source, source, dest);
	coll_run(&coll, scratch_of_blocks(&coll, 0) ? small : large);
}
