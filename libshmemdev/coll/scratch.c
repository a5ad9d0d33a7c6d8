// SPDX-License-Identifier: MIT
#include "coll/scratch.h"

#include "base/copy.h"

static char *share_of(const struct group *group, int rank, size_t bytes, uint64_t turn)
{
	return scratch_of_shares(group, bytes, turn) + bytes * (size_t)rank;
}

bool step_post(struct coll *coll)
{
	const struct group *group = coll->group;

	copy_bytes(share_of(group, group->rank, coll->bytes, group->epoch), coll->source,
		   coll->bytes);
	return true;
}

bool step_post_blocks(struct coll *coll)
{
	const struct group *group = coll->group;
	size_t all = coll->bytes * (size_t)(group->size - 1);
	size_t before = coll->bytes * (size_t)group->rank;
	char *share = share_of(group, group->rank, all, group->epoch);

	copy_bytes(share, coll->source, before);
	copy_bytes(share + before, coll->source + before + coll->bytes, all - before);
	return true;
}

const char *scratch_block_from(const struct coll *coll, int rank)
{
	const struct group *group = coll->group;

	if (rank == group->rank)
		return coll->source + coll->bytes * (size_t)rank;
	return share_of(group, rank, coll->bytes * (size_t)(group->size - 1), group->epoch - 1) +
	       coll->bytes * (size_t)(group->rank - (rank < group->rank));
}
