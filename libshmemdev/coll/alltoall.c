// SPDX-License-Identifier: MIT
/* All-to-all exchanges, contiguous and strided. */
#include "coll/stage.h"
#include "coll/tree.h"

/* Tiles take three passes over the blocks, and so pay if at least this many share a cache line. */
#define SMALLEST_TILE 4

static void put_block(struct coll *coll, int rank)
{
	move_put(coll, rank, coll->dest + (size_t)coll->group->rank * coll->bytes,
		 coll->source + (size_t)rank * coll->bytes, coll->bytes);
}

/* Our own block needs nobody, so it is copied while the first barrier travels. */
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

/* The same across hosts, where no put should wait for the one before it */
static bool step_send_blocks(struct coll *coll)
{
	for (int i = 1; i < coll->group->size; i++) {
		int rank = rank_after(coll->group, i);

		send_to_member(coll, rank, coll->dest + (size_t)coll->group->rank * coll->bytes,
			       coll->source + (size_t)rank * coll->bytes, coll->bytes);
	}
	return true;
}

static bool step_read_blocks(struct coll *coll)
{
	for (int rank = 0; rank < coll->group->size; rank++)
		copy_bytes(coll->dest + coll->bytes * (size_t)rank, scratch_block_from(coll, rank),
			   coll->bytes);
	return true;
}

/*
 * Short blocks that were put one by one would each take a cache line across the machine. So they go in
 * tiles: the blocks of a few senders for a few receivers, which are a line of each. Returns how many
 * members a tile has on each side. That leaves at least one tile for each member to move.
 */
static int tile_side(const struct coll *coll)
{
	int side = 1;

	while (2 * (size_t)side * coll->bytes <= 64 && 4 * side * side <= coll->group->size)
		side *= 2;
	return side;
}

static bool step_post_row(struct coll *coll)
{
	const struct group *group = coll->group;

	copy_bytes(slot_of(group, group->rank, group->epoch), coll->source,
		   coll->bytes * (size_t)group->size);
	return true;
}

static void move_tile(struct coll *coll, int sender, int receiver, int side)
{
	const struct group *group = coll->group;
	size_t senders = min_u64((size_t)side, (size_t)(group->size - sender)), bytes = coll->bytes;
	char line[64];

	for (int to = receiver; to < receiver + side && to < group->size; to++) {
		for (size_t i = 0; i < senders; i++)
			copy_bytes(line + i * bytes,
				   slot_of(group, sender + (int)i, group->epoch - 1) +
					   (size_t)to * bytes,
				   bytes);
		move_put(coll, to, coll->dest + (size_t)sender * bytes, line, senders * bytes);
	}
}

/* Tiles are numbered receiver by receiver, so that each falls to one of its receivers or a neighbour. */
static bool step_move_tiles(struct coll *coll)
{
	int size = coll->group->size, rank = coll->group->rank;
	int side = tile_side(coll), across = (size + side - 1) / side, tiles = across * across;

	for (int tile = rank * tiles / size; tile < (rank + 1) * tiles / size; tile++)
		move_tile(coll, tile % across * side, tile / across * side, side);
	return true;
}

ALWAYS_INLINE int require_buffers(const struct coll *coll, size_t dest_bytes, size_t source_bytes,
				  uint64_t *dest)
{
	return require_dest(coll, dest_bytes, dest) ?:
		       require_local(coll->group->job, coll->call, "source", coll->source,
				     source_bytes);
}

/* With nothing to move, the buffers may be NULL. */
ALWAYS_INLINE coll_step *const *steps_if_short(const struct coll *coll)
{
	static coll_step *const small[] = { step_post_blocks, step_sync, step_read_blocks, NULL };

	return !coll->bytes				      ? steps_of_barrier :
	       scratch_takes_blocks(coll->group, coll->bytes) ? small :
								NULL;
}

static NOINLINE int plan_staged(struct coll *coll, uint64_t dest)
{
	static coll_step *const longest[] = { step_keep_own, step_sync, step_send_blocks, step_sync,
					      NULL };

	return coll_choose(coll,
			   steps_if_short(coll)			? steps_if_short(coll) :
			   takes_stage(coll, dest, coll->bytes) ? stage_move(coll, coll->bytes) :
								  longest,
			   coll->bytes, 0, dest);
}

static coll_step *const by_puts[] = { step_keep_own, step_sync, step_exchange, step_sync, NULL };

/* Also for no bytes, in any group */
static NOINLINE int plan_on_tree(struct coll *coll, uint64_t dest, size_t all)
{
	static coll_step *const in_tiles[] = { step_post_row, step_sync, step_move_tiles, step_sync,
					       NULL };
	bool tiled = all <= SLOT_BYTES && tile_side(coll) >= SMALLEST_TILE;

	return coll_choose(coll,
			   steps_if_short(coll) ?:
				   tiled	? in_tiles :
						  by_puts,
			   coll->bytes, 0, dest);
}

static COLD int judge_overlap(const struct coll *coll, uint64_t dest)
{
	if (dest == OFFSET_PRIVATE)
		return job_fail(coll->group->job, coll->call, "dest %p and source %p overlap",
				(void *)coll->dest, (const void *)coll->source);
	/* It does no harm where all of the source is read before any of dest is written. */
	return coll->group->size == 1 || steps_if_short(coll) ? 0 : tolerate_overlap(coll);
}

int plan_alltoall(struct coll *coll)
{
	size_t all = size_mul(coll->bytes, (size_t)coll->group->size);
	uint64_t dest;

	if (require_buffers(coll, all, all, &dest))
		return JOB_FAILED;
	if (unlikely(ranges_overlap(coll->dest, all, coll->source, all)) &&
	    judge_overlap(coll, dest))
		return JOB_FAILED;
	if (dest >= coll->group->staged_from)
		return plan_staged(coll, dest);
	if (unlikely(coll->bytes <= coll->group->tree_bytes))
		return plan_on_tree(coll, dest, all);
	return coll_choose(coll, steps_if_short(coll) ?: by_puts, coll->bytes, 0, dest);
}

static bool step_exchange_strided(struct coll *coll)
{
	const struct strides *strides = &coll->strides;
	const struct group *group = coll->group;
	ptrdiff_t nelems = (ptrdiff_t)strides->blocks;

	for (int i = 1; nelems && i <= group->size; i++) {
		int rank = rank_after(group, i);

		move_by(coll, rank,
			&(struct op){ OP_PUT,
				      .dest = coll->dest + group->rank * nelems * strides->dest,
				      coll->source + rank * nelems * strides->source, coll->bytes,
				      strides });
	}
	return true;
}

int plan_alltoalls(struct coll *coll)
{
	static coll_step *const steps[] = { step_sync, step_exchange_strided, step_sync, NULL };
	struct strides *strides = &coll->strides;
	size_t blocks = size_mul(strides->blocks, (size_t)coll->group->size), lead;
	struct job *job = coll->group->job;
	uint64_t dest = 0;

	if (blocks && (strides->dest < 1 || strides->source < 1))
		return job_fail(job, coll->call,
				"the strides are %td and %td, and must be 1 or more", strides->dest,
				strides->source);
	if (strides_scale(job, coll->call, strides, coll->bytes))
		return JOB_FAILED;
	if (blocks &&
	    require_buffers(coll, strided_span(coll->bytes, blocks, strides->dest, &lead),
			    strided_span(coll->bytes, blocks, strides->source, &lead), &dest))
		return JOB_FAILED;
	/* Strided buffers may interleave, so their spans tell nothing. */
	if (blocks && coll->dest == coll->source && coll->group->size > 1 && tolerate_overlap(coll))
		return JOB_FAILED;
	if (dest >= coll->group->staged_from)
		return coll_choose(coll, stage_move(coll, coll->bytes * strides->blocks),
				   coll->bytes, strides->blocks, dest);
	return coll_choose(coll, steps, coll->bytes, strides->blocks,
			   hash_mix(hash_mix(1, dest), (uint64_t)strides->dest));
}
