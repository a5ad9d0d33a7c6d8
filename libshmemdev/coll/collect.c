// SPDX-License-Identifier: MIT
/* The collectives that concatenate a share from every member. */
#include "coll/stage.h"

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

/* Our own copy needs nobody, so it is made while the first barrier travels. */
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

static int judge_source(const struct coll *coll, size_t offset, size_t total)
{
	struct slice ours = { offset, coll->bytes };

	if (coll->group->size > 1 && is_misplaced(coll->dest, total, coll->source, ours))
		return tolerate_overlap(coll);
	return 0;
}

int plan_fcollect(struct coll *coll)
{
	static coll_step *const small[] = { step_post, step_sync, step_read_shares, NULL };
	static coll_step *const one_piece[] = { step_keep_own, step_sync, step_put_others,
						step_sync, NULL };
	static coll_step *const large[] = { step_sync, step_put_equal, step_sync, NULL };
	const struct group *group = coll->group;
	size_t bytes = coll->bytes;
	uint64_t dest;

	if (require_dest(coll, size_mul(bytes, (size_t)group->size), &dest) ||
	    require_local(group->job, coll->call, "source", coll->source, bytes))
		return JOB_FAILED;
	/* With nothing to move, the buffers may be NULL. */
	if (!bytes || scratch_of_shares(group, bytes, 0))
		return coll_choose(coll, bytes ? small : steps_of_barrier, bytes, 0, dest);
	if (judge_source(coll, bytes * (size_t)group->rank, bytes * (size_t)group->size))
		return JOB_FAILED;
	return coll_choose(coll,
			   takes_stage(coll, dest, bytes) ? stage_move(coll, bytes) :
			   group->hierarchy		  ? hierarchical_fcollect :
			   bytes <= BULK_PIECE		  ? one_piece :
							    large,
			   bytes, 0, dest);
}

static uint64_t *aux_of(struct coll *coll, int rank)
{
	return &group_words(coll->group, rank)->aux;
}

static bool step_announce(struct coll *coll)
{
	*aux_of(coll, coll->group->rank) = coll->aux;
	return true;
}

static bool step_retract(struct coll *coll)
{
	*aux_of(coll, coll->group->rank) = 0;
	return true;
}

int require_share(struct coll *coll, size_t offset, size_t total)
{
	if (require_symmetric(coll->group->job, coll->call, coll->dest, total, &(uint64_t){ 0 }))
		return JOB_FAILED;
	return judge_source(coll, offset, total);
}

static bool step_put_unequal(struct coll *coll)
{
	size_t offset = 0, total = 0;

	for (int rank = 0; rank < coll->group->size; rank++) {
		offset = rank == coll->group->rank ? total : offset;
		total = size_add(total, *aux_of(coll, rank));
	}
	if (require_share(coll, offset, total))
		return group_break(coll->group, JOB_FAILED);
	put_everywhere(coll, offset, coll->bytes);
	return true;
}

int plan_collect(struct coll *coll)
{
	static coll_step *const steps[] = { step_announce, step_sync,	 step_put_unequal,
					    step_sync,	   step_retract, NULL };
	struct job *job = coll->group->job;
	uint64_t dest = symmetric_offset(job, coll->dest, 1);

	if (require_local(job, coll->call, "source", coll->source, coll->bytes))
		return JOB_FAILED;
	if (dest == OFFSET_NONE && !coll->group->psync)
		return require_private(coll->group, coll->call, &(struct buffer){ "dest", coll->dest, coll->bytes, WRITTEN }) ?:
			       coll_choose(coll, stage_move(coll, 0), 0, 0, OFFSET_PRIVATE);
	coll->aux = coll->bytes;
	return coll_choose(coll,
			   !coll->group->hierarchy  ? steps :
			   coll->group->staged_from ? hierarchical_collect :
						      stage_move(coll, 0),
			   0, 0, dest);
}

int settle_allgatherv(struct coll *coll)
{
	const struct varying *varying = &coll->varying;
	const struct group *group = coll->group;
	struct tally tally;

	if (require_counts(coll, varying->counts, &tally))
		return JOB_FAILED;
	/* Blocks that have offsets may each be in memory of another kind. */
	for (int rank = 0; varying->offsets && coll->dest && rank < group->size; rank++) {
		size_t start = size_mul(varying->offsets[rank], coll->bytes);
		size_t bytes = varying->counts[rank] * coll->bytes;

		if (bytes && size_add(start, bytes) > PTRDIFF_MAX)
			return job_fail(group->job, coll->call,
					"offsets[%d] is %zu, which overflows", rank,
					varying->offsets[rank]);
		if (bytes && require_either(group, coll->call, "dest", coll->dest + start, bytes,
					    WRITTEN, &(uint64_t){ 0 }))
			return JOB_FAILED;
	}
	if (require_dest(coll, varying->offsets ? 0 : tally.total, &(uint64_t){ 0 }) ||
	    require_local(group->job, coll->call, "source", coll->source, tally.ours.bytes))
		return JOB_FAILED;
	coll->aux = tally.longest;
	return coll_choose(coll, coll->step, 0, tally.total, tally.hash);
}

int plan_allgatherv(struct coll *coll)
{
	return coll_choose(coll, stage_move(coll, 0), 0, 0, 0);
}

/* As many members at a time as the scratch has room for. The slice says which, in bytes. */
static bool step_pass_words(struct coll *coll)
{
	const struct group *group = coll->group;
	size_t all = (size_t)group->size * sizeof(uint64_t),
	       ours = (size_t)group->rank * sizeof(uint64_t);

	for (size_t *first = &coll->slice.offset; *first < all; *first += SCRATCH_FAR_BYTES) {
		size_t bytes = min_u64(all - *first, SCRATCH_FAR_BYTES);
		char *scratch = group_scratch(group, bytes, group->epoch);

		if (!coll->phase && ours - *first < bytes)
			memcpy(scratch + (ours - *first), &coll->aux, sizeof(coll->aux));
		if (!step_sync(coll))
			return false;
		if (group_error(group))
			break;
		copy_bytes(coll->dest + *first, scratch, bytes);
	}
	return true;
}

static bool step_read_words(struct coll *coll)
{
	aux_get_all(coll, (uint64_t *)coll->dest);
	return true;
}

/*
 * Across hosts, reading the members' aux words would connect every PE to every other. The signal must
 * not be that of a plain barrier, which carries no scratch there.
 */
int coll_allgather_words(struct coll *coll, uint64_t value, uint64_t *all)
{
	static coll_step *const by_scratch[] = { step_pass_words, NULL };
	static coll_step *const by_aux[] = { step_announce, step_sync,	  step_read_words,
					     step_sync,	    step_retract, NULL };
	const struct group *group = coll->group;

	coll->dest = (char *)all;
	coll->aux = value;
	coll->slice.offset = 0;
	coll->step =
		group->hierarchy || group_scratch(group, (size_t)group->size * sizeof(*all), 0) ?
			by_scratch :
			by_aux;
	return job_error(group->job) ?: coll_run(coll);
}
