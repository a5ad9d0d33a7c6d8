// SPDX-License-Identifier: MIT
/* Which block goes where, for the collectives that move data through the stage. */
#include "coll/stage.h"

void take_blocks(struct coll *coll, struct slice part)
{
	const struct group *group = coll->group;
	const struct stage *stage = group->stage;

	for (int i = 1; i <= group->size; i++) {
		int from = rank_after(group, i);
		struct block in = stage->parties[from].in;
		struct slice some = { part.offset, part_bytes(in.bytes, stage->at, part) };
		char *dest = some.bytes ? in.start + stage->at + some.offset : NULL;

		if (dest && from != group->rank && stage->pulls) {
			stage_fetch(coll, from, some, dest);
		} else if (dest) {
			move_count(coll, from, some.bytes);
			copy_bulk(dest, stage->pieces[from] + some.offset, some.bytes, in.bytes);
		}
	}
}

/* The members' shares may lie anywhere but on our source, which is read to the end. */
static void require_apart(struct coll *coll)
{
	struct group *group = coll->group;
	struct block out = group->stage->parties[group->rank].out;

	for (int rank = 0; rank < group->size; rank++) {
		struct block in = group->stage->parties[rank].in;

		if (in.bytes && !coll->dest)
			group_break(group, job_fail(group->job, coll->call, "dest is NULL"));
		else if (ranges_overlap(in.start, in.bytes, out.start, out.bytes) &&
			 (rank != group->rank || in.start != out.start))
			group_break(
				group,
				job_fail(
					group->job, coll->call,
					"source %p overlaps the place for PE %d's block, and is not that of this PE's",
					(void *)out.start, rank));
	}
}

static struct block block_at(const char *buffer, size_t offset, size_t bytes)
{
	return (struct block){ (char *)((uintptr_t)buffer + offset), bytes };
}

static void offer_share(struct coll *coll, size_t bytes)
{
	struct stage *stage = coll->group->stage;

	stage->common = block_at(coll->source, 0, bytes);
	stage->parties[coll->group->rank].out = stage->common;
}

static void lay_out_broadcast(struct coll *coll)
{
	bool is_root = coll->group->rank == coll->root;

	if (is_root)
		offer_share(coll, coll->bytes);
	if (!is_root || coll->to_root)
		coll->group->stage->parties[coll->root].in = block_at(coll->dest, 0, coll->bytes);
	require_apart(coll);
}

static void expect_equal(struct coll *coll)
{
	for (int rank = 0; rank < coll->group->size; rank++)
		coll->group->stage->parties[rank].in =
			block_at(coll->dest, coll->bytes * (size_t)rank, coll->bytes);
}

static void lay_out_fcollect(struct coll *coll)
{
	offer_share(coll, coll->bytes);
	expect_equal(coll);
	require_apart(coll);
}

static void lay_out_gather(struct coll *coll)
{
	offer_share(coll, coll->bytes);
	if (coll->group->rank != coll->root)
		return;
	coll->group->stage->common.bytes = 0;
	expect_equal(coll);
}

static void lay_out_collect(struct coll *coll)
{
	offer_share(coll, coll->bytes);
}

static void place_collect(struct coll *coll)
{
	struct stage *stage = coll->group->stage;
	size_t offset = 0;

	if (stage->at)
		return;
	for (int rank = 0; rank < coll->group->size; rank++) {
		struct party *party = &stage->parties[rank];

		party->in = block_at(coll->dest, offset, party->label.bytes);
		offset += party->in.bytes;
	}
	require_apart(coll);
}

static void lay_out_allgatherv(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	size_t offset = 0;

	if (settle_allgatherv(coll) && group_break(coll->group, JOB_FAILED))
		return;
	offer_share(coll, varying->counts[coll->group->rank] * coll->bytes);
	for (int rank = 0; rank < coll->group->size; offset += varying->counts[rank++]) {
		offset = varying->offsets ? varying->offsets[rank] : offset;
		coll->group->stage->parties[rank].in = block_at(
			coll->dest, offset * coll->bytes, varying->counts[rank] * coll->bytes);
	}
	require_apart(coll);
}

static void offer_equal(struct coll *coll)
{
	for (int rank = 0; rank < coll->group->size; rank++)
		coll->group->stage->parties[rank].out =
			block_at(coll->source, coll->bytes * (size_t)rank, coll->bytes);
}

static void lay_out_scatter(struct coll *coll)
{
	if (coll->group->rank == coll->root)
		offer_equal(coll);
	coll->group->stage->parties[coll->root].in = block_at(coll->dest, 0, coll->bytes);
}

static void lay_out_alltoall(struct coll *coll)
{
	offer_equal(coll);
	expect_equal(coll);
}

/* The lengths count the elements without the gaps between them. */
static void lay_out_strided(struct coll *coll)
{
	const struct strides *strides = &coll->strides;

	for (size_t rank = 0; rank < (size_t)coll->group->size; rank++) {
		struct party *party = &coll->group->stage->parties[rank];
		size_t first = rank * strides->blocks;

		party->out = block_at(coll->source, first * (size_t)strides->source, coll->aux);
		party->in = block_at(coll->dest, first * (size_t)strides->dest, coll->aux);
	}
}

static void pack_strided(struct coll *coll, char *to, struct block block, struct slice part)
{
	struct strides strides = { part.bytes / coll->bytes, (ptrdiff_t)coll->bytes,
				   coll->strides.source };

	copy_strided(to, block.start + part.offset / coll->bytes * (size_t)strides.source,
		     coll->bytes, &strides);
}

static void take_strided(struct coll *coll, struct slice part)
{
	const struct group *group = coll->group;
	const struct stage *stage = group->stage;
	size_t first = (stage->at + part.offset) / coll->bytes;

	part.bytes = part_bytes(coll->aux, stage->at, part);
	stage_view(coll, group->size, part);
	for (int rank = 0; !group_error(group) && rank < group->size; rank++) {
		const struct party *party = &stage->parties[rank];
		bool own = rank == group->rank;
		struct strides strides = { part.bytes / coll->bytes, coll->strides.dest,
					   own ? coll->strides.source : (ptrdiff_t)coll->bytes };

		copy_strided(party->in.start + first * (size_t)strides.dest,
			     own ? party->out.start + first * (size_t)strides.source :
				   stage->pieces[rank] + part.offset,
			     coll->bytes, &strides);
	}
}

coll_step *const *stage_move(struct coll *coll, size_t longest)
{
#define COPIES(lay_out_, ...)                                                        \
	{                                                                            \
		.lends = true, .lay_out = lay_out_, .take = take_blocks, __VA_ARGS__ \
	}
	static const struct staging stagings[COLL_REDUCE] = {
		[COLL_BROADCAST] = COPIES(lay_out_broadcast),
		[COLL_COLLECT] = COPIES(lay_out_collect, .varying = true, .prepare = place_collect),
		[COLL_FCOLLECT] = COPIES(lay_out_fcollect),
		[COLL_ALLGATHERV] = COPIES(lay_out_allgatherv),
		[COLL_GATHER] = COPIES(lay_out_gather),
		[COLL_SCATTER] = COPIES(lay_out_scatter, .personal = true),
		[COLL_ALLTOALL] = COPIES(lay_out_alltoall, .personal = true),
		[COLL_ALLTOALLS] = { .personal = true,
				     .viewed = true,
				     .lay_out = lay_out_strided,
				     .pack = pack_strided,
				     .take = take_strided },
	};

	return stage_with(coll, &stagings[coll->op], longest);
}
