/* SPDX-License-Identifier: MIT */
/*
 * Small collectives take one synchronisation: members leave their shares on the group's scratch
 * before it, and read what they need after it.
 */
#ifndef SHMEMDEV_SCRATCH_H
#define SHMEMDEV_SCRATCH_H

#include "coll/coll.h"

/* A scratch that spans hosts goes to each of them, so it takes no more than this from a member. */
#define SCRATCH_SPREAD_BYTES 256

/* The scratch for one share of @bytes from each member, before or after its synchronisation. */
ALWAYS_INLINE char *scratch_of_shares(const struct group *group, size_t bytes, uint64_t turn)
{
	if (bytes > SCRATCH_SPREAD_BYTES && group->hierarchy)
		return NULL;
	return group_scratch(group, size_mul(bytes, (size_t)group->size), turn);
}

/* The step that leaves our share, @source, on that scratch. */
coll_step step_post;

/*
 * Where @source has a block of @bytes for each member, our share is the blocks for the others. Our
 * own stays at home, which for two members halves what must travel.
 */
ALWAYS_INLINE bool scratch_takes_blocks(const struct group *group, size_t bytes)
{
	return bytes <= SCRATCH_FAR_BYTES &&
	       scratch_of_shares(group, bytes * (size_t)(group->size - 1), 0);
}

/* The step that leaves that share, and the block that member @rank then has for us. */
coll_step step_post_blocks;
const char *scratch_block_from(const struct coll *coll, int rank);

#endif
