/* SPDX-License-Identifier: MIT */
/*
 * Collectives on buffers that are not symmetric. Each member has two rows of the stage for each of
 * its teams. It fills one with the next piece of its blocks, while the others read the other:
 *
 *	           barrier         barrier         barrier
 *	row 0   post  |  take         |  post         |  take        a row is one lane for all, or
 *	row 1         |  post         |  take         |  post        a lane for each receiver:
 *	                                                             | label | piece | label | piece |
 *
 * As with the scratch, the epoch picks the row, so that no barrier has to follow the last piece. A team
 * on several hosts has the same stagings, but the rounds of coll/relay.h.
 *
 * A label goes with the first piece, where members need to know more than the hash tells: lengths
 * that only the sender has, and whether its blocks are in an arena. If all members' are in one, they
 * lend them instead: there is one piece, which is read where it lies, and a second barrier. Long
 * blocks that have one reader each are lent from any memory, and pulled by the kernel. If that
 * refuses a member, all start again, in the next way that mem/pull.h has or else on the stage.
 * A member that learns only from the labels that it must expose its blocks does so in another round.
 */
#ifndef SHMEMDEV_COLL_STAGE_H
#define SHMEMDEV_COLL_STAGE_H

#include "coll/relay.h"
#include "mem/pull.h"

struct block {
	char *start;
	size_t bytes;
};

struct label {
	uint64_t arena; /* its id, or 0 */
	uint64_t source, dest; /* offsets there */
	struct lease lease; /* of the block, if it is @leased */
	uint64_t bytes, longest; /* of this block, and of all the sender's */
	bool pulls, leased;
	bool posted; /* the first piece follows */
	uint8_t refused; /* at the end: the ways in which the sender could not pull */
};

/* What we have to do with one member */
struct party {
	struct block out,
		in; /* the block that we have for it, and the place for its block for us */
	struct label label;
};

/* A team's state, of which the first part lasts for one collective */
struct stage {
	struct block common; /* what we have for all, where there is one lane */
	size_t longest; /* of all members' blocks */
	size_t at,
		piece; /* where the current piece begins in each block, and its greatest length */
	size_t lane; /* from one to the next */
	bool labelled, lent;
	bool pulls; /* we offer that; and once the labels are in, all do */
	bool leased, must_lease; /* the second: the labels have shown that all will pull */
	struct lease
		lease; /* its address is less that of the first byte lent, and so fits any block */
	unsigned int refused; /* the ways in which we could not pull */
	struct arena *arena; /* that we offer */
	struct loan *loan;
	int terms, results; /* of a fold: how many of @pieces it takes, and of @places it fills */

	const char **pieces; /* where each member's current piece for us is, once it is fetched */
	char **places;
	struct relay relay;
	struct party parties[];
};

/* What one kind of collective does on the stage */
struct staging {
	bool personal; /* each receiver has a lane */
	bool varying; /* only its sender knows a block's length; otherwise @aux is the longest */
	bool viewed; /* @take uses stage_view() */
	bool echoes; /* its receiver replaces each piece by a result, which takes another round */
	bool lends; /* from an arena; and unless it is @viewed, from anywhere */
	/* Sets @common and the parties' blocks, which start empty. */
	void (*lay_out)(struct coll *coll);
	/* If not NULL: precedes each @take, when the labels are in. */
	void (*prepare)(struct coll *coll);
	/* If not NULL: copies @part of our @block, counted from its start, to @to. */
	void (*pack)(struct coll *coll, char *to, struct block block, struct slice part);
	/* Uses @part of the current pieces. Threads of a crew each get one. */
	void (*take)(struct coll *coll, struct slice part);
	/* If not NULL: follows a last barrier. */
	void (*finish)(struct coll *coll);
};

extern coll_step *const staged_steps[];

/* For a plan. Returns the steps. */
static inline coll_step *const *stage_with(struct coll *coll, const struct staging *staging,
					   size_t longest)
{
	coll->staging = staging;
	coll->aux = longest;
	if (coll->op < COLL_REDUCE)
		coll->crew = NULL;
	return coll->group->hierarchy ? relayed_steps : staged_steps;
}

/* Whether a collective that moves blocks of @bytes takes the stage, if a buffer at @offset decides */
ALWAYS_INLINE bool takes_stage(const struct coll *coll, uint64_t offset, size_t bytes)
{
	return offset >= coll->group->staged_from &&
	       (offset == OFFSET_PRIVATE || relay_suits_move(coll, bytes));
}

/* Gives the team its stage. Returns 0 or JOB_FAILED. */
int stage_open(struct coll *coll);

/* Precedes a staging's @lay_out. */
ALWAYS_INLINE void stage_clear(const struct group *group)
{
	memset(group->stage, 0, offsetof(struct stage, pieces));
	memset(group->stage->parties, 0, (size_t)group->size * sizeof(struct party));
}

/* Follows it, and sets @longest as far as we know it. */
ALWAYS_INLINE void stage_measure(const struct coll *coll)
{
	struct stage *stage = coll->group->stage;
	bool varying = coll->staging->varying;

	stage->longest = varying ? stage->common.bytes : coll->aux;
	for (int to = 0; varying && to < coll->group->size; to++)
		stage->longest = max_u64(stage->longest, stage->parties[to].out.bytes);
}

/* Has our crew, or else just us, do @each on the current piece. */
static inline void share_piece(struct coll *coll,
			       void (*each)(struct coll *coll, struct slice part))
{
	const struct stage *stage = coll->group->stage;

	share_out(coll, (struct slice){ 0, min_u64(stage->piece, stage->longest) }, each);
}

/* Has the staging use the current @pieces. */
ALWAYS_INLINE void stage_take(struct coll *coll)
{
	if (coll->staging->prepare && !group_error(coll->group))
		coll->staging->prepare(coll);
	if (!group_error(coll->group))
		share_piece(coll, coll->staging->take);
}

/* How much of @part a block of @bytes has, in its piece that begins @at */
static inline size_t part_bytes(size_t bytes, size_t at, struct slice part)
{
	return min_u64(part.bytes, bytes - min_u64(bytes, at + part.offset));
}

/* Copies @part of a piece that is not in @pieces, as it is pulled. */
void stage_fetch(struct coll *coll, int from, struct slice part, char *dest);
/* Our piece for member @to of the round before, as that has left it */
const char *stage_echo(const struct coll *coll, int to);
/* Tells the profile that we read @part of the first @count members' @pieces. */
void stage_view(struct coll *coll, int count, struct slice part);

/*
 * The rest of these two plans, for their @lay_out: until a non-blocking collective runs, an earlier
 * one may yet write its counts. They return 0 or JOB_FAILED.
 */
coll_plan settle_allgatherv, settle_reducescatterv;

/* In staged_moves.c: for each plan, what stage_with() returns. The last serves as a @take. */
coll_step *const *stage_move(struct coll *coll, size_t longest);
void take_blocks(struct coll *coll, struct slice part);

/* In staged_folds.c, and what that needs of fold.c: folds @part of @pieces into @places. */
coll_step *const *stage_reduction(struct coll *coll, size_t longest);
void fold_pieces(struct coll *coll, struct slice part);

#endif
