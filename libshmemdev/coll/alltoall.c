// SPDX-License-Identifier: MIT
/* All-to-all exchanges, contiguous and strided. */
#include "coll/move.h"

static bool step_exchange(struct coll *coll)
{
	const struct group *group = coll->group;
	char *dest = coll->dest + (size_t)group->rank * coll->bytes;

	for (int i = 1; i <= group->size; i++) {
		int rank = rank_after(group, i);

		move_put(coll, rank, dest, coll->source + (size_t)rank * coll->bytes, coll->bytes);
	}
	return true;
}

void coll_alltoall(const char *call, struct group *group, void *dest, const void *source,
		   size_t bytes)
{
	static coll_step *const steps[] = { step_sync, step_exchange, step_sync, NULL };
	struct coll coll;

	ledger_require(call, source, size_mul(bytes, (size_t)group->size));
	coll_begin(&coll, call, group, COLL_ALLTOALL, bytes, 0);
	coll_set_buffers(&coll, dest, source,
			 require_symmetric(call, dest, size_mul(bytes, (size_t)group->size)), 0);
	coll_run(&coll, steps);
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
		ledger_require(call, source, strided_span(element, blocks, strides.source, &lead));
	}
	coll_begin(&coll, call, group, COLL_ALLTOALL, nelems * element, 0);
	coll_set_buffers(&coll, dest, source, require_symmetric(call, dest, span),
			 (uint64_t)strides.dest);
	coll.strides = &strides;
	coll_run(&coll, steps);
}
