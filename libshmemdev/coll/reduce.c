// SPDX-License-Identifier: MIT
/*
 * Reductions and scans. Every element is folded in rank order, whatever the algorithm, so the
 * result has the same bits on every PE and in every run. levels.c folds each host's members first.
 */
#include "coll/fast.h"
#include "coll/hierarchical.h"
#include "coll/move.h"

/* A piece of each operand and of the result fit the first-level cache together. */
#define PIECE (4 * KIB)

struct piece {
	_Alignas(64) char bytes[PIECE];
};

ALWAYS_INLINE void fold_scratch(const struct coll *coll, const char *scratch)
{
	const struct group *group = coll->group;
	int count = coll->op == COLL_REDUCE ? group->size : group->rank + (coll->op == COLL_INSCAN);

	if (!coll->bytes)
		return;
	if (count == 0)
		memset(coll->dest, 0, coll->bytes);
	if (count == 1)
		copy_bytes(coll->dest, scratch, coll->bytes);
	for (int rank = 1; rank < count; rank++)
		coll->combiner->apply(coll->dest, rank == 1 ? scratch : coll->dest,
				      scratch + (size_t)rank * coll->bytes, coll->bytes);
}

static bool step_fold_scratch(struct coll *coll)
{
	fold_scratch(coll, scratch_of_shares(coll->group, coll->bytes, coll->group->epoch - 1));
	return true;
}

/* The shares are in the counter's cache line, which the next arrival takes away: copy them at once. */
ALWAYS_INLINE void reduce_near(struct coll *coll)
{
	const struct group *group = coll->group;
	char *scratch = group->home->near[group->epoch & 1];
	_Alignas(16) char shares[SCRATCH_NEAR_BYTES];

	copy_bytes(scratch + (size_t)group->rank * coll->bytes, coll->source, coll->bytes);
	if (!fast_pass(coll))
		coll_sync(coll);
	memcpy(shares, scratch, sizeof(shares));
	fold_scratch(coll, shares);
}

/* A group of more than one can also have the result stored at @copy. */
ALWAYS_INLINE void fold_piece(struct coll *coll, size_t offset, size_t bytes, void *copy)
{
	const struct group *group = coll->group;
	const char *source = coll->source + offset;
	char *dest = coll->dest + offset;
	struct piece partial, spare;
	const void *sum = move_view(coll, 0, source, bytes, &partial);

	for (int rank = 1; rank < group->size; rank++) {
		const void *term = move_view(coll, rank, source, bytes, &spare);
		/* In place, @dest is an operand still, so only the last step may write it. */
		void *out = rank == group->size - 1 ? (void *)dest : &partial;

		if (copy && out == dest)
			coll->combiner->apply_twice(out, copy, sum, term, bytes);
		else
			coll->combiner->apply(out, sum, term, bytes);
		sum = out;
	}
	if (sum != dest)
		copy_bytes(dest, sum, bytes);
}

static void reduce_piece(struct coll *coll, size_t offset, size_t bytes)
{
	const struct group *group = coll->group;
	char *dest = coll->dest + offset, *copy;
	int next = rank_after(group, 1);
	bool fused = next != group->rank && peer_reach(group_peer(group, next), dest, bytes, &copy);

	fold_piece(coll, offset, bytes, fused ? copy : NULL);
	if (fused)
		move_count(coll, next, bytes);
	for (int i = 1 + fused; i < group->size; i++)
		move_put(coll, rank_after(group, i), dest, dest, bytes);
}

static void scan_piece(struct coll *coll, size_t offset, size_t bytes)
{
	struct piece sums[2], spare;

	memset(&sums[1], 0, bytes);
	for (int rank = 0; rank < coll->group->size; rank++) {
		const void *term = move_view(coll, rank, coll->source + offset, bytes, &spare);
		struct piece *with = &sums[rank % 2], *without = &sums[1 - rank % 2];

		if (rank)
			coll->combiner->apply(with, without, term, bytes);
		else
			memcpy(with, term, bytes);
		move_put(coll, rank, coll->dest + offset, coll->op == COLL_INSCAN ? with : without,
			 bytes);
	}
}

/* Each member folds one slice of the vector for all, and nobody else touches that slice. */
ALWAYS_INLINE void fold_part(struct coll *coll, int part, int parts)
{
	size_t size = (size_t)coll->group->size;
	size_t slice = round_up((coll->bytes + size - 1) / size, 64);
	size_t share = round_up((slice + (size_t)parts - 1) / (size_t)parts, 64);
	size_t start = slice * (size_t)coll->group->rank, offset = start + share * (size_t)part;
	size_t end = min_u64(min_u64(offset + share, start + slice), coll->bytes);

	for (; offset < end; offset += PIECE)
		(coll->op == COLL_REDUCE ? reduce_piece : scan_piece)(coll, offset,
								      min_u64(PIECE, end - offset));
}

static bool step_fold_slice(struct coll *coll)
{
	fold_part(coll, 0, 1);
	return true;
}

/* Each member folds the whole vector for itself, so that only the sources travel. */
static bool step_fold_whole(struct coll *coll)
{
	fold_piece(coll, 0, coll->bytes, NULL);
	return true;
}

/* That pays while the others' vectors together are one piece. In place, they still read ours. */
static bool folds_whole(const struct coll *coll)
{
	size_t others = (size_t)coll->group->size - 1;

	return coll->op == COLL_REDUCE && coll->bytes && coll->bytes <= PIECE &&
	       coll->bytes * others <= PIECE && symmetric_address(coll->detail - 1) != coll->dest;
}

/* The others load from our source, so a private or constant one moves to @dest. */
bool step_expose(struct coll *coll)
{
	if (coll->bytes && symmetric_offset(coll->source, coll->bytes) == OFFSET_NONE)
		coll->source = memcpy(coll->dest, coll->source, coll->bytes);
	return true;
}

ALWAYS_INLINE void begin(struct coll *coll, const char *call, struct group *group, void *dest,
			 const void *source, size_t bytes, enum coll_op op,
			 const struct combiner *combiner, bool on_scratch)
{
	uint64_t dest_offset = require_symmetric(call, dest, bytes), place = 0;

	alloc_require(call, source, bytes);
	if (!on_scratch && bytes) {
		place = symmetric_offset(source, bytes);
		place = 1 + (place == OFFSET_NONE ? dest_offset : place);
	}
	coll_begin(coll, call, group, op, bytes, place);
	coll_set_buffers(coll, dest, source, dest_offset,
			 (uintptr_t)combiner - (uintptr_t)combiners);
	coll->combiner = combiner;
}

void coll_reduce(const char *call, struct group *group, void *dest, const void *source,
		 size_t bytes, enum coll_op op, const struct combiner *combiner)
{
	static coll_step *const small[] = { step_post, step_sync, step_fold_scratch, NULL };
	static coll_step *const large[] = { step_expose, step_sync, step_fold_slice, step_sync,
					    NULL };
	static coll_step *const middle[] = { step_sync, step_fold_whole, step_sync, NULL };
	bool on_scratch = scratch_of_shares(group, bytes, 0);
	struct coll coll;

	begin(&coll, call, group, dest, source, bytes, op, combiner, on_scratch);
	if (on_scratch && bytes * (size_t)group->size <= SCRATCH_NEAR_BYTES &&
	    fast_applies(group)) {
		reduce_near(&coll);
		return;
	}
	if (!on_scratch && group->hierarchy && op == COLL_REDUCE)
		coll_run(&coll, group_scratch(group, bytes, 0) ? hierarchical_reduce_short :
								 hierarchical_reduce);
	else
		coll_run(&coll, on_scratch ? small : folds_whole(&coll) ? middle : large);
}

void coll_reduce_begin(struct coll *coll, const char *call, struct group *group, void *dest,
		       const void *source, size_t bytes, const struct combiner *combiner)
{
	static coll_step *const steps[] = { step_expose, step_sync, NULL };

	begin(coll, call, group, dest, source, bytes, COLL_REDUCE, combiner, false);
	coll_run(coll, steps);
}

void coll_reduce_part(struct coll *coll, int part, int parts)
{
	fold_part(coll, part, parts);
}
