// SPDX-License-Identifier: MIT
#include "coll/stage.h"

#include <stdlib.h>

#include "mem/arena.h"

#define LABEL_BYTES 64

_Static_assert(sizeof(struct label) <= LABEL_BYTES, "a label fits its place");

static uint64_t lane_of(const struct coll *coll, int from, int to, uint64_t epoch)
{
	const struct group *group = coll->group;

	return stage_rows(group->job, group->blocks[from]) +
	       (epoch & 1) * stage_row_bytes(group->job) +
	       (coll->staging->personal ? (size_t)to * group->stage->lane : 0);
}

static char *our_lane(const struct coll *coll, int to)
{
	const struct group *group = coll->group;

	return symmetric_address(group->job, lane_of(coll, group->rank, to, group->epoch));
}

const char *stage_echo(const struct coll *coll, int to)
{
	return our_lane(coll, to) + LABEL_BYTES;
}

/* The symmetric offset of what member @from has left for us before the last barrier */
static uint64_t lane_from(const struct coll *coll, int from)
{
	return lane_of(coll, from, coll->group->rank, coll->group->epoch - 1);
}

void stage_fetch(struct coll *coll, int from, struct slice part, char *dest)
{
	struct group *group = coll->group;
	struct stage *stage = group->stage;
	struct lease lease = stage->parties[from].label.lease;

	move_count(coll, from, part.bytes);
	lease.address += part.offset;
	stage->refused = stage->refused ?:
				 pull_private(group->job, coll->call, group_peer(group, from)->pe,
					      dest, lease, part.bytes);
	if (stage->refused && job_error(group->job))
		group_break(group, JOB_FAILED);
}

void stage_view(struct coll *coll, int count, struct slice part)
{
	for (int rank = 0; part.bytes && rank < count; rank++)
		move_count(coll, rank, part.bytes);
}

int stage_open(struct coll *coll)
{
	struct group *group = coll->group;
	size_t size = (size_t)group->size;
	size_t tables = sizeof(struct stage) + size * (sizeof(struct party) + 2 * sizeof(char *));
	struct stage *stage;

	if (stage_map(group->job, coll->call))
		return JOB_FAILED;
	stage = job_alloc_aligned(group->job, coll->call, round_up(tables, 64));
	if (!stage)
		return JOB_FAILED;
	stage->pieces = (const char **)&stage->parties[size];
	stage->places = (char **)&stage->pieces[size];
	group->stage = stage;
	return 0;
}

static int lanes_of(const struct coll *coll)
{
	return coll->staging->personal ? coll->group->size : 1;
}

/* The block that goes in lane @to, which is none if only we would read it */
static struct block block_for(const struct coll *coll, int to)
{
	const struct group *group = coll->group;

	if (group->size == 1 || (coll->staging->personal && to == group->rank))
		return (struct block){ 0 };
	return coll->staging->personal ? group->stage->parties[to].out : group->stage->common;
}

/* Where results are echoed, the others write them to this instead, if it is lent. */
static struct block dest_for_others(const struct coll *coll)
{
	bool is_written = coll->staging->echoes &&
			  (coll->op != COLL_REDUCE_ROOT || coll->group->rank == coll->root);

	return (struct block){ coll->dest, is_written ? coll->bytes : 0 };
}

static void offer_arena(struct coll *coll)
{
	struct stage *stage = coll->group->stage;
	struct block dest = dest_for_others(coll);
	struct arena *arena = NULL;

	for (int to = 0; to < lanes_of(coll); to++) {
		struct block block = block_for(coll, to);

		arena = block.bytes && !arena ? arena_of(block.start, 1) : arena;
		if (block.bytes && (!arena || !arena_has(arena, block.start, block.bytes)))
			return;
	}
	arena = arena ?: arena_of(coll->dest, 1);
	if (!arena || (dest.bytes && !arena_has(arena, dest.start, dest.bytes)))
		return;
	stage->loan = dest.bytes ? arena_lend(arena, dest.start, dest.bytes) : NULL;
	stage->arena = stage->loan || !dest.bytes ? arena : NULL;
}

/* Lends the range from the first to the last byte that others will read. */
static void offer_lease(struct coll *coll)
{
	struct group *group = coll->group;
	struct stage *stage = group->stage;
	bool sure = stage->must_lease ||
		    (!stage->arena && stage->longest >= group->job->tuning.pull_size);
	uintptr_t first = UINTPTR_MAX, end = 0;
	enum lending result = LEND_DONE;

	for (int to = 0; to < lanes_of(coll); to++) {
		struct block block = block_for(coll, to);

		first = block.bytes ? min_u64(first, (uintptr_t)block.start) : first;
		end = block.bytes ? max_u64(end, (uintptr_t)block.start + block.bytes) : end;
	}
	if (end)
		result = pull_lend(group->job, (void *)first, end - first, sure, &stage->lease,
				   &group->region);
	stage->leased = result == LEND_DONE;
	stage->pulls = result != LEND_REFUSED;
	stage->lease.address -= stage->leased ? first : 0;
}

static void withdraw_offer(struct group *group)
{
	struct stage *stage = group->stage;

	pull_end_lease(group->job, &group->region);
	if (stage->loan)
		arena_end_loan(stage->arena, stage->loan);
	stage->loan = NULL;
	stage->arena = NULL;
}

static bool step_begin(struct coll *coll)
{
	const struct staging *staging = coll->staging;
	struct group *group = coll->group;
	const struct tuning *tuning = &group->job->tuning;
	size_t size = (size_t)group->size, piece;
	struct stage *stage;
	bool may_lend;

	if (!group->stage && stage_open(coll))
		return group_break(group, JOB_FAILED);
	stage = group->stage;
	stage_clear(group);
	piece = stage_row_bytes(group->job) / (staging->personal || staging->viewed ? size : 1);
	piece = round_down(piece, 64) - LABEL_BYTES;
	stage->piece =
		min_u64(piece, round_down(tuning->stage_piece_size, 64) * stage_scale(group->job));
	stage->lane = LABEL_BYTES + stage->piece;
	staging->lay_out(coll);

	stage_measure(coll);
	may_lend =
		staging->lends && (staging->varying ||
				   stage->longest >= min_u64(tuning->lend_size, tuning->pull_size));
	stage->labelled = staging->varying || may_lend;
	stage->pulls = may_lend && !staging->viewed && pull_ways(group->job) &&
		       (staging->personal || coll->op == COLL_GATHER || size == 2);
	if (may_lend && !group_error(group))
		offer_arena(coll);
	return true;
}

static void post_part(struct coll *coll, struct slice part)
{
	size_t at = coll->group->stage->at;

	for (int to = 0; to < lanes_of(coll); to++) {
		struct block block = block_for(coll, to);
		struct slice from = { at + part.offset, part_bytes(block.bytes, at, part) };
		char *lane = from.bytes ? our_lane(coll, to) + LABEL_BYTES + part.offset : NULL;

		if (lane && coll->staging->pack)
			coll->staging->pack(coll, lane, block, from);
		else if (lane)
			copy_bytes(lane, block.start + from.offset, from.bytes);
	}
}

static bool step_post_pieces(struct coll *coll)
{
	const struct stage *stage = coll->group->stage;
	const struct tuning *tuning = &coll->group->job->tuning;
	const struct arena *arena = stage->arena;
	bool posts;

	if (stage->pulls && !stage->leased)
		offer_lease(coll);
	posts = stage->longest < (arena	       ? tuning->lend_size :
				  stage->pulls ? tuning->pull_size :
						 SIZE_MAX);
	for (int to = 0; stage->labelled && to < lanes_of(coll); to++) {
		struct block block =
			coll->staging->personal ? stage->parties[to].out : stage->common;
		uintptr_t base = arena ? (uintptr_t)arena->all : 0;

		*(struct label *)our_lane(coll, to) = (struct label){
			.arena = arena ? arena->id : 0,
			.source = arena ? (uintptr_t)block.start - base : 0,
			.dest = arena ? (uintptr_t)coll->dest - base : 0,
			.lease = { stage->lease.key,
				   stage->lease.address + (uintptr_t)block.start },
			.bytes = block.bytes,
			.longest = stage->longest,
			.pulls = stage->pulls,
			.leased = stage->leased,
			.posted = posts,
		};
	}
	if (posts && stage->at < stage->longest)
		share_piece(coll, post_part);
	return true;
}

/* All members come to the same answer: whether they can go on, or must post the piece anew. */
static bool read_labels(struct coll *coll)
{
	struct group *group = coll->group;
	struct stage *stage = group->stage;
	bool posted = true, leased = true, lent = stage->arena;

	for (int rank = 0; rank < group->size; rank++)
		stage->parties[rank].label =
			*(struct label *)symmetric_address(group->job, lane_from(coll, rank));
	for (int rank = 0; rank < group->size; rank++) {
		const struct label *label = &stage->parties[rank].label;

		stage->longest = max_u64(stage->longest, label->longest);
		posted &= label->posted;
		stage->pulls &= label->pulls;
		leased &= label->leased;
		lent = lent && label->arena == stage->arena->id;
	}
	stage->pulls &= !lent && stage->longest >= group->job->tuning.pull_size;
	stage->must_lease = stage->pulls && !leased;
	if (stage->must_lease)
		return false;
	stage->labelled = false;
	stage->lent = stage->pulls || (lent && !posted);
	if (stage->lent)
		stage->piece = stage->longest;
	else
		withdraw_offer(group);
	return posted || stage->lent;
}

static void find_pieces(struct coll *coll)
{
	const struct group *group = coll->group;
	struct stage *stage = group->stage;

	for (int rank = 0; rank < group->size; rank++) {
		const struct party *party = &stage->parties[rank];
		uintptr_t piece;

		if (rank == group->rank)
			piece = (uintptr_t)party->out.start + stage->at;
		else if (stage->pulls)
			piece = 0;
		else if (stage->lent)
			piece = (uintptr_t)stage->arena->all + party->label.source;
		else
			piece = (uintptr_t)symmetric_address(group->job, lane_from(coll, rank)) +
				LABEL_BYTES;
		stage->pieces[rank] = (const char *)piece;
	}
}

/* Unless this was the last round, the next step is to post again. */
static bool step_take_pieces(struct coll *coll)
{
	const struct staging *staging = coll->staging;
	struct stage *stage = coll->group->stage;
	bool again = true;

	if (!stage->labelled || read_labels(coll)) {
		find_pieces(coll);
		stage_take(coll);
		again = !stage->lent &&
			stage->at + (staging->echoes ? 0 : stage->piece) < stage->longest;
		stage->at += stage->piece;
	}
	if (again)
		coll->step -= 3;
	else if (stage->pulls)
		((struct label *)our_lane(coll, 0))->refused = (uint8_t)stage->refused;
	return true;
}

static unsigned int ways_refused(const struct coll *coll)
{
	const struct group *group = coll->group;
	unsigned int refused = 0;

	for (int rank = 0; rank < group->size; rank++) {
		uint64_t lane = lane_of(coll, rank, 0, group->epoch - 1);

		refused |= ((const struct label *)symmetric_address(group->job, lane))->refused;
	}
	return refused;
}

/* A member must stay while others need its memory. */
static bool step_end(struct coll *coll)
{
	struct group *group = coll->group;
	struct stage *stage = group->stage;
	unsigned int refused;

	if (!stage->lent && !coll->staging->finish)
		return true;
	if (!step_sync(coll))
		return false;
	/* One that arrived here and then gave up has taken back what it lent. */
	if (group_error(group) || (stage->lent && job_check_claim(group->job, coll->call)))
		return group_break(group, group_error(group) ?: JOB_FAILED);
	withdraw_offer(group);
	refused = stage->pulls ? ways_refused(coll) : 0;
	if (refused) {
		pull_give_up(group->job, coll->call, refused);
		coll->step -= 4;
		return step_begin(coll);
	}
	if (coll->staging->finish)
		coll->staging->finish(coll);
	return true;
}

coll_step *const staged_steps[] = { step_begin,	      step_post_pieces, step_sync,
				    step_take_pieces, step_end,		NULL };
