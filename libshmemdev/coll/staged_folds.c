// SPDX-License-Identifier: MIT
/* Reductions through the stage. They fold in the order of fold.h, and so give the same bits. */
#include "coll/stage.h"
#include "mem/arena.h"

/* Of the current pieces, as much as there is of a block of @bytes */
static void fold_part(struct coll *coll, size_t bytes, struct slice part)
{
	const struct stage *stage = coll->group->stage;

	part.bytes = stage->terms < 0 ? 0 : part_bytes(bytes, stage->at, part);
	stage_view(coll, stage->terms, part);
	if (!part.bytes || group_error(coll->group))
		return;
	if (stage->terms)
		fold_pieces(coll, part);
	else
		memset(stage->places[0] + part.offset, 0, part.bytes);
}

/* Each member folds, for itself, the blocks that the others have for it. */
static void prepare_own(struct coll *coll)
{
	struct stage *stage = coll->group->stage;

	stage->terms = terms_of(coll);
	stage->results = 1;
	stage->places[0] = (char *)((uintptr_t)coll->dest + stage->at);
}

static void take_own(struct coll *coll, struct slice part)
{
	fold_part(coll, coll->group->stage->parties[coll->group->rank].out.bytes, part);
}

static void lay_out_whole(struct coll *coll)
{
	struct stage *stage = coll->group->stage;

	stage->common = (struct block){ (char *)coll->source, coll->bytes };
	stage->parties[coll->group->rank].out = stage->common;
}

static void lay_out_blocks(struct coll *coll)
{
	uintptr_t start = (uintptr_t)coll->source;

	if (coll->op == COLL_REDUCE_SCATTERV && settle_reducescatterv(coll) &&
	    group_break(coll->group, JOB_FAILED))
		return;
	for (int rank = 0; rank < coll->group->size; rank++) {
		size_t bytes =
			coll->bytes * (coll->op == COLL_REDUCE_SCATTERV ? coll->counts[rank] : 1);

		coll->group->stage->parties[rank].out = (struct block){ (char *)start, bytes };
		start += bytes;
	}
}

/* Each member folds one slice for all, or for the root. */
static void lay_out_slices(struct coll *coll)
{
	const struct group *group = coll->group;

	for (int rank = 0; rank < group->size; rank++) {
		struct slice slice = slice_of(coll->bytes, rank, group->size);
		struct party *party = &group->stage->parties[rank];

		party->out = (struct block){ (char *)coll->source + slice.offset, slice.bytes };
		if (terms_of(coll) > 0)
			party->in = (struct block){ coll->dest + slice.offset, slice.bytes };
	}
}

static bool gets_result(const struct coll *coll, int rank)
{
	return coll->op == COLL_REDUCE || rank == coll->root;
}

/*
 * A result goes back over the operand that came for it, whose cache lines we have just taken. In a
 * lane of ours, each line would have to travel twice as often.
 */
static void prepare_slice(struct coll *coll)
{
	const struct group *group = coll->group;
	size_t offset = slice_of(coll->bytes, group->rank, group->size).offset;
	struct stage *stage = group->stage;

	stage->terms = group->size;
	stage->results = 0;
	for (int i = 0; i < group->size; i++) {
		int rank = rank_after(group, i);
		uintptr_t place = (uintptr_t)stage->pieces[rank];

		if (!i)
			place = (uintptr_t)coll->dest + offset + stage->at;
		else if (stage->lent)
			place = (uintptr_t)stage->arena->all + stage->parties[rank].label.dest +
				offset;
		if (gets_result(coll, rank))
			stage->places[stage->results++] = (char *)place;
	}
}

static void take_slice(struct coll *coll, struct slice part)
{
	const struct group *group = coll->group;
	const struct stage *stage = group->stage;
	size_t earlier = stage->at - stage->piece;

	for (int i = 1; stage->at && i < group->size; i++) {
		struct block in = stage->parties[rank_after(group, i)].in;
		size_t bytes = part_bytes(in.bytes, earlier, part);

		if (bytes)
			copy_bytes(in.start + earlier + part.offset,
				   stage_echo(coll, rank_after(group, i)) + part.offset, bytes);
	}
	take_own(coll, part);
}

coll_step *const *stage_reduction(struct coll *coll, size_t longest)
{
	/* In place, a whole vector would change while the others read it, so it cannot be lent. */
	static const struct staging whole = {
		.viewed = true, .lay_out = lay_out_whole, .prepare = prepare_own, .take = take_own
	};
	static const struct staging blocks = { .personal = true,
					       .viewed = true,
					       .lends = true,
					       .lay_out = lay_out_blocks,
					       .prepare = prepare_own,
					       .take = take_own };
	static const struct staging slices = { .personal = true,
					       .viewed = true,
					       .echoes = true,
					       .lends = true,
					       .lay_out = lay_out_slices,
					       .prepare = prepare_slice,
					       .take = take_slice };
	int size = coll->group->size;

	if (coll->op == COLL_REDUCE_SCATTER || coll->op == COLL_REDUCE_SCATTERV)
		return stage_with(coll, &blocks, longest);
	/* A relay makes its own slices. */
	if (coll->op >= COLL_INSCAN || coll->group->hierarchy ||
	    size_mul(longest, (size_t)size - 1) <= coll->group->job->tuning.whole_private_size)
		return stage_with(coll, &whole, longest);
	return stage_with(coll, &slices, slice_of(longest, 0, size).bytes);
}
