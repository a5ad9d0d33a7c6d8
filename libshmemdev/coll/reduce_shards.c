// SPDX-License-Identifier: MIT
/*
 * Reduce-scatter, and reductions to a root or with a combiner that needs fold.h. They fold in rank
 * order as reduce.c does, and so give the same bits.
 */
#include "coll/fold.h"
#include "coll/shards.h"

_Static_assert(SCRATCH_FAR_BYTES <= FOLD_BYTES, "what is on the scratch takes one fold");

struct piece {
	_Alignas(64) char bytes[FOLD_BYTES];
};

/* Folds the piece at @offset of every member's source. */
static void fold_sources(struct coll *coll, void *out, size_t offset, size_t bytes)
{
	struct piece spare[2];
	struct fold fold;

	fold_begin(&fold, coll->combiner, out, bytes, coll->group->size);
	for (int rank = 0; rank < coll->group->size; rank++)
		fold_add(&fold,
			 move_view(coll, rank, coll->source + offset, bytes, &spare[rank % 2]));
}

static bool step_fold_column(struct coll *coll)
{
	struct fold fold;

	fold_begin(&fold, coll->combiner, coll->dest, coll->bytes, coll->group->size);
	for (int rank = 0; rank < coll->group->size; rank++)
		fold_add(&fold, scratch_block_from(coll, rank));
	return true;
}

static bool step_fold_block(struct coll *coll)
{
	size_t block = coll->bytes * (size_t)coll->group->rank;

	for (size_t done = 0; done < coll->bytes; done += FOLD_BYTES)
		fold_sources(coll, coll->dest + done, block + done,
			     min_u64(FOLD_BYTES, coll->bytes - done));
	return true;
}

static uint64_t number_of(const struct combiner *combiner)
{
	return (uintptr_t)combiner - (uintptr_t)combiners;
}

void coll_reduce_scatter(const char *call, struct group *group, void *dest, const void *source,
			 size_t bytes, const struct combiner *combiner)
{
	static coll_step *const small[] = { step_post_blocks, step_sync, step_fold_column, NULL };
	static coll_step *const large[] = { step_sync, step_fold_block, step_sync, NULL };
	uint64_t place = require_symmetric(call, source, size_mul(bytes, (size_t)group->size));
	struct coll coll;

	require_local(call, "dest", dest, bytes);
	require_own_block(call, group, source, dest, bytes);
	coll_begin(&coll, call, group, COLL_REDUCE_SCATTER, bytes, 0);
	coll_set_buffers(&coll, dest, source, place, number_of(combiner));
	coll.combiner = combiner;
	coll_run(&coll, scratch_takes_blocks(group, bytes) ? small : large);
}

static bool is_receiver(const struct coll *coll, int rank)
{
	return (int)coll->detail == ROOT_ALL || (int)coll->detail == rank;
}

static bool step_fold_shares(struct coll *coll)
{
	const struct group *group = coll->group;
	const char *scratch = scratch_of_shares(group, coll->bytes, group->epoch - 1);
	struct fold fold;

	fold_begin(&fold, coll->combiner, coll->dest, coll->bytes, group->size);
	for (int rank = 0; is_receiver(coll, group->rank) && rank < group->size; rank++)
		fold_add(&fold, scratch + coll->bytes * (size_t)rank);
	return true;
}

static void deliver_piece(struct coll *coll, size_t offset, size_t bytes)
{
	const struct group *group = coll->group;
	char *dest = coll->dest + offset;
	struct piece result;
	void *out = is_receiver(coll, group->rank) ? (void *)dest : &result;

	fold_sources(coll, out, offset, bytes);
	for (int i = 1; i < group->size; i++)
		if (is_receiver(coll, rank_after(group, i)))
			move_put(coll, rank_after(group, i), dest, out, bytes);
}

/* Nobody else touches our slice of any member's buffers, so they may be the same. */
static bool step_deliver_slice(struct coll *coll)
{
	size_t size = (size_t)coll->group->size;
	size_t slice = round_up((coll->bytes + size - 1) / size, 64);
	size_t offset = slice * (size_t)coll->group->rank;
	size_t end = min_u64(offset + slice, coll->bytes);

	for (; offset < end; offset += FOLD_BYTES)
		deliver_piece(coll, offset, min_u64(FOLD_BYTES, end - offset));
	return true;
}

void coll_reduce_to(const char *call, struct group *group, void *dest, const void *source,
		    size_t bytes, const struct combiner *combiner, int root)
{
	static coll_step *const small[] = { step_post, step_sync, step_fold_shares, NULL };
	static coll_step *const large[] = { step_sync, step_deliver_slice, step_sync, NULL };
	uint64_t to = require_symmetric(call, dest, bytes);
	uint64_t from = require_symmetric(call, source, bytes);
	struct coll coll;

	if (dest != source && ranges_overlap(dest, bytes, source, bytes))
		self_fail(call, "dest %p and source %p overlap, but are not the same", dest,
			  source);
	coll_begin(&coll, call, group, COLL_REDUCE_TO, bytes, (uint64_t)root);
	coll_set_buffers(&coll, dest, source, hash_mix(hash_mix(1, to), from), number_of(combiner));
	coll.combiner = combiner;
	coll_run(&coll, scratch_of_shares(group, bytes, 0) ? small : large);
}
