// SPDX-License-Identifier: MIT
/* The collectives that concatenate a share from every member. */
#include "coll/fast.h"
#include "coll/hierarchical.h"
#include "coll/move.h"

static bool step_read_shares(struct coll *coll)
{
	const struct group *group = coll->group;

	copy_bytes(coll->dest, scratch_of_shares(group, coll->bytes, group->epoch - 1),
		   coll->bytes * (size_t)group->size);
	return true;
}

/* Piece by piece, so that the source comes from memory only once. */
static void put_everywhere(struct coll *coll, size_t offset, size_t bytes)
{
	const struct group *group = coll->group;

	for (size_t done = 0; done < bytes; done += BULK_PIECE)
		for (int i = 1; i <= group->size; i++)
			move_put_bulk(coll, rank_after(group, i), coll->dest + offset + done,
				      coll->source + done, min_u64(BULK_PIECE, bytes - done),
				      bytes * (size_t)group->size);
}

static bool step_put_equal(struct coll *coll)
{
	put_everywhere(coll, (size_t)coll->group->rank * coll->bytes, coll->bytes);
	return true;
}

/* Our own copy needs nobody, so it is made while the first synchronisation travels. */
static bool step_keep_own(struct coll *coll)
{
	fast_arrive(coll);
	move_put(coll, coll->group->rank, coll->dest + (size_t)coll->group->rank * coll->bytes,
		 coll->source, coll->bytes);
	return true;
}

static bool step_put_others(struct coll *coll)
{
	const struct group *group = coll->group;

	for (int i = 1; i < group->size; i++)
		move_put(coll, rank_after(group, i), coll->dest + (size_t)group->rank * coll->bytes,
			 coll->source, coll->bytes);
	return true;
}

void coll_fcollect(const char *call, struct group *group, void *dest, const void *source,
		   size_t bytes)
{
	/* With nothing to move, the buffers may be NULL. */
	static coll_step *const empty[] = { step_sync, NULL };
	static coll_step *const small[] = { step_post, step_sync, step_read_shares, NULL };
	static coll_step *const one_piece[] = { step_keep_own, step_sync, step_put_others,
						step_sync, NULL };
	static coll_step *const large[] = { step_sync, step_put_equal, step_sync, NULL };
	struct coll coll;

	alloc_require(call, source, bytes);
	coll_begin(&coll, call, group, COLL_FCOLLECT, bytes, 0);
	coll_set_buffers(&coll, dest, source,
			 require_symmetric(call, dest, size_mul(bytes, (size_t)group->size)), 0);
	coll_run(&coll, !bytes				   ? empty :
			scratch_of_shares(group, bytes, 0) ? small :
			group->hierarchy		   ? hierarchical_fcollect :
			bytes <= BULK_PIECE		   ? one_piece :
							     large);
}

static uint64_t *note_of(struct coll *coll, int rank)
{
	return &group_words(coll->call, coll->group, rank)->note;
}

static bool step_announce(struct coll *coll)
{
	*note_of(coll, coll->group->rank) = coll->share;
	return true;
}

static bool step_retract(struct coll *coll)
{
	*note_of(coll, coll->group->rank) = 0;
	return true;
}

static bool step_put_unequal(struct coll *coll)
{
	size_t offset = 0;

	for (int rank = 0; rank < coll->group->rank; rank++)
		offset = size_add(offset, *note_of(coll, rank));
	require_symmetric(coll->call, coll->dest, size_add(offset, coll->share));
	put_everywhere(coll, offset, coll->share);
	return true;
}

void coll_collect(const char *call, struct group *group, void *dest, const void *source,
		  size_t bytes)
{
	static coll_step *const steps[] = { step_announce, step_sync,	 step_put_unequal,
					    step_sync,	   step_retract, NULL };
	struct coll coll;

	alloc_require(call, source, bytes);
	coll_begin(&coll, call, group, COLL_COLLECT, 0, 0);
	coll_set_buffers(&coll, dest, source, symmetric_offset(dest, 1), 0);
	coll.share = bytes;
	coll_run(&coll, group->hierarchy ? hierarchical_collect : steps);
}

static uint64_t *scratch_of_words(const struct group *group, uint64_t turn)
{
	return (uint64_t *)group_scratch(group, (size_t)group->size * sizeof(uint64_t), turn);
}

static bool step_post_word(struct coll *coll)
{
	scratch_of_words(coll->group, coll->group->epoch)[coll->group->rank] = coll->share;
	return true;
}

static bool step_read_words(struct coll *coll)
{
	const uint64_t *scratch = scratch_of_words(coll->group, coll->group->epoch - 1);

	for (int rank = 0; rank < coll->group->size; rank++)
		((uint64_t *)coll->dest)[rank] = scratch ? scratch[rank] : *note_of(coll, rank);
	return true;
}

void coll_gather_words(struct coll *coll, uint64_t value, uint64_t *all)
{
	static coll_step *const few[] = { step_post_word, step_sync, step_read_words, NULL };
	static coll_step *const many[] = { step_announce, step_sync,	step_read_words,
					   step_sync,	  step_retract, NULL };

	if (coll->group->hierarchy && !scratch_of_words(coll->group, 0)) {
		hierarchical_gather_words(coll, value, all);
		return;
	}
	coll->dest = (char *)all;
	coll->share = value;
	coll_run(coll, scratch_of_words(coll->group, 0) ? few : many);
}
