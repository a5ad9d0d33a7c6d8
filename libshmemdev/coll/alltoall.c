// SPDX-License-Identifier: MIT
/* All-to-all exchanges, contiguous and strided. */
#include "coll/fast.h"
#include "coll/move.h"

static void put_block(struct coll *coll, int rank)
{
	move_put(coll, rank, coll->dest + (size_t)coll->group->rank * coll->bytes,
		 coll->source + (size_t)rank * coll->bytes, coll->bytes);
}

/* Our own block needs nobody, so it is copied while the first synchronisation travels. */
static bool step_keep_own(struct coll *coll)
{
	fast_arrive(coll);
	put_block(coll, coll->group->rank);
	return true;
}

static bool step_exchange(struct coll *coll)
{
	for (int i = 1; i < coll->group->size; i++)
		put_block(coll, rank_after(coll->group, i));
	return true;
}

static bool step_read_blocks(struct coll *coll)
{
	for (int rank = 0; rank < coll->group->size; rank++)
		copy_bytes(coll->dest + coll->bytes * (size_t)rank, scratch_block_from(coll, rank),
			   coll->bytes);
	return true;
}

void coll_alltoall(const char *call, struct group *group, void *dest, const void *source,
		   size_t bytes)
{
	/* With nothing to move, the buffers may be NULL. */
	static coll_step *const empty[] = { step_sync, NULL };
	static coll_step *const small[] = { step_post_blocks, step_sync, step_read_blocks, NULL };
	static coll_step *const large[] = { step_keep_own, step_sync, step_exchange, step_sync,
					    NULL };
	struct coll coll;

	alloc_require(call, source, size_mul(bytes, (size_t)group->size));
	coll_begin(&coll, call, group, COLL_ALLTOALL, bytes, 0);
	coll_set_buffers(&coll, dest, source,
			 require_symmetric(call, dest, size_mul(bytes, (size_t)group->size)), 0);
	coll_run(&coll, !bytes ? empty : scratch_takes_blocks(group, bytes) ? small : large);
}

static bool step_exchange_strided(struct coll *coll)
{
	const struct strides *strides = coll->strides;
	const struct group *group = coll->group;
	ptrdiff_t nelems = (ptrdiff_t)strides->blocks;

	for (int i = 1; nelems && i <= group->size; i++) {
		int rank = rank_after(group, i);

		move_slowly(coll, rank, OP_PUT, coll->dest + group->rank * nelems * strides->dest,
			    coll->source + rank * nelems * strides->source,
			    coll->bytes / strides->blocks, strides);
	}
	return true;
}

void coll_alltoalls(const char *call, struct group *group, void *dest, const void *source,
		    ptrdiff_t dst, ptrdiff_t sst, size_t nelems, size_t element)
{
	static coll_step *const steps[] = { step_sync, step_exchange_strided, step_sync, NULL };
	struct strides strides = strides_of(call, nelems, dst, sst, element);
	struct coll coll;
	size_t lead, span = 0;

	if (nelems && (dst < 1 || sst < 1))
		self_fail(call, "the strides are %td and %td, and must be 1 or more", dst, sst);
	if (nelems) {
		size_t blocks = size_mul(nelems, (size_t)group->size);

		span = strided_span(element, blocks, strides.dest, &lead);
		alloc_require(call, source, strided_span(element, blocks, strides.source, &lead));
	}
	coll_begin(&coll, call, group, COLL_ALLTOALL, nelems * element, 0);
	coll_set_buffers(&coll, dest, source, require_symmetric(call, dest, span),
			 (uint64_t)strides.dest);
	coll.strides = &strides;
	coll_run(&coll, steps);
}
