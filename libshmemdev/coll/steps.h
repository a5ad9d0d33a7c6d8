/* SPDX-License-Identifier: MIT */
/*
 * What the collectives' plans and steps are made of. A step that meets an error leaves it in the
 * group and goes on harmlessly; the driver then runs no further step.
 */
#ifndef SHMEMDEV_COLL_STEPS_H
#define SHMEMDEV_COLL_STEPS_H

#include "coll/coll.h"
#include "mem/alloc_check.h"

/* Each checks a description, and ends with coll_choose(). Returns 0 or JOB_FAILED. */
typedef int coll_plan(struct coll *coll);
coll_plan plan_broadcast, plan_collect, plan_fcollect, plan_gather, plan_scatter, plan_alltoall,
	plan_alltoalls, plan_alltoallv, plan_allgatherv, plan_reduce;

/* Members must agree on the operation, @bytes, @detail and the hash @more. Returns 0. */
ALWAYS_INLINE int coll_choose(struct coll *coll, coll_step *const *steps, uint64_t bytes,
			      uint64_t detail, uint64_t more)
{
	coll->step = steps;
	coll->detail = detail;
	coll->signal = signal_of(hash_mix(coll_hash(coll->op, bytes, detail), more));
	return 0;
}

/* The step that waits for all members. Their earlier stores are visible after it. */
coll_step step_sync;
extern coll_step *const steps_of_barrier[];

/* Runs the steps that are left, whatever the backlog. It can resume after SHMEMX_ERR_TIMEOUT. */
int coll_finish(struct coll *coll, uint64_t deadline);
/*
 * Runs them until one has to wait, or @last has run. Returns whether the collective is over. Unless
 * @hurried, a step may wait for another host.
 */
bool coll_advance(struct coll *coll, coll_step *last, bool hurried);
/* Of one that has not begun: whether its steps wait for other hosts whatever the deadline */
bool coll_ignores_deadlines(const struct coll *coll);

void backlog_release(struct group *group);

/* For waits whose subject is a struct coll */
extern const struct wait_kind coll_wait_kind;

/* Leaves our @source in the scratch, as one of scratch_of_shares(). */
coll_step step_post;

/*
 * Where @source has a block of @bytes for each member, our share is the blocks for the others. Our
 * own stays at home, which for two members halves what must travel.
 */
ALWAYS_INLINE bool scratch_takes_blocks(const struct group *group, size_t bytes)
{
	return bytes <= SCRATCH_FAR_BYTES &&
	       scratch_of_shares(group, bytes * (size_t)(group->size - 1), 0);
}

/* The step that leaves that share, and the block that member @rank then has for us. */
coll_step step_post_blocks;
const char *scratch_block_from(const struct coll *coll, int rank);

/* These reach the aux word of a member on any host. One that is set arrives by the next barrier. */
void aux_get_all(struct coll *coll, uint64_t *words);
void aux_set(struct coll *coll, int rank, uint64_t value);

/* In collect.c. Checks the buffers of a collect in which our share starts at @offset of @total bytes. */
int require_share(struct coll *coll, size_t offset, size_t total);

/* In hierarchical.c: the steps of large collectives on a group with a hierarchy */
extern coll_step *const hierarchical_broadcast[], *const hierarchical_fcollect[],
							  *const hierarchical_collect[];
/* A put that may still read @source until the next barrier, which completes it */
void send_to_member(struct coll *coll, int rank, void *dest, const void *source, size_t bytes);
/* The first @bytes of @dest, unless we lead our host */
void copy_from_leader(struct coll *coll, size_t bytes);

/* Part @index of @count, which begins on a cache line */
ALWAYS_INLINE struct slice slice_of(size_t bytes, int index, int count)
{
	size_t each = round_up((bytes + (size_t)count - 1) / (size_t)count, 64);
	size_t offset = min_u64(each * (size_t)index, bytes);

	return (struct slice){ offset, min_u64(each, bytes - offset) };
}

/* Less is not worth a meeting of threads. */
#define SHARED_BYTES (4 * KIB)

crew_part share_part;

/* Does @each_piece on @slice, of which the threads of a crew each take a part. Returns true. */
ALWAYS_INLINE bool share_out(struct coll *coll, struct slice slice,
			     void (*each_piece)(struct coll *coll, struct slice slice))
{
	if (likely(!coll->crew) || slice.bytes <= SHARED_BYTES) {
		each_piece(coll, slice);
		return true;
	}
	coll->slice = slice;
	coll->each_piece = each_piece;
	coll->crew->share(coll, share_part);
	return true;
}

/* How many members' operands make up our result of a reduction; -1 if we get none. */
ALWAYS_INLINE int terms_of(const struct coll *coll)
{
	const struct group *group = coll->group;

	if (likely(coll->op == COLL_REDUCE))
		return group->size;
	if (coll->op == COLL_REDUCE_ROOT)
		return group->rank == coll->root ? group->size : -1;
	return coll->op < COLL_INSCAN ? group->size : group->rank + (coll->op == COLL_INSCAN);
}

/* Moving data to and from a member. All of these block. */

ALWAYS_INLINE void move_count(const struct coll *coll, int rank, size_t bytes)
{
	if (unlikely(coll->group->job->profiler))
		profile_transfer(coll->group->job, group_peer(coll->group, rank)->pe, bytes, false);
}

/* By any route. It sets @op's @call. */
void move_by(struct coll *coll, int rank, struct op *op);
void move_slowly(struct coll *coll, int rank, enum op_kind kind, void *dest, const void *source,
		 size_t bytes);

/* Whether a member's copy of @address can be loaded from and stored to, at @there */
ALWAYS_INLINE bool move_reach(struct coll *coll, int rank, const void *address, size_t bytes,
			      char **there)
{
	if (!peer_reach(group_peer(coll->group, rank), address, bytes, there))
		return false;
	move_count(coll, rank, bytes);
	return true;
}

static inline void move_put(struct coll *coll, int rank, void *dest, const void *source,
			    size_t bytes)
{
	char *there;

	if (move_reach(coll, rank, dest, bytes, &there))
		copy_bytes(there, source, bytes);
	else
		move_slowly(coll, rank, OP_PUT, dest, source, bytes);
}

/* move_put() of a long block, in a collective that writes @total bytes to that member. */
static inline void move_put_bulk(struct coll *coll, int rank, void *dest, const void *source,
				 size_t bytes, size_t total)
{
	char *there;

	if (move_reach(coll, rank, dest, bytes, &there))
		copy_bulk(there, source, bytes, total);
	else
		move_slowly(coll, rank, OP_PUT, dest, source, bytes);
}

/* A member's data: where it lies if we can load from there, and otherwise a copy in @spare. */
ALWAYS_INLINE const void *move_view(struct coll *coll, int rank, const void *source, size_t bytes,
				    void *spare)
{
	char *there;

	if (move_reach(coll, rank, source, bytes, &there))
		return there;
	move_slowly(coll, rank, OP_GET, spare, source, bytes);
	return spare;
}

static inline void move_get(struct coll *coll, int rank, void *dest, const void *source,
			    size_t bytes)
{
	const void *there = move_view(coll, rank, source, bytes, dest);

	if (there != dest)
		copy_bytes(dest, there, bytes);
}

/* Checks of arguments. Each returns 0 or JOB_FAILED. */

/* Gives the symmetric @offset, or 0 for no bytes. */
ALWAYS_INLINE int require_symmetric(struct job *job, const char *call, const void *buffer,
				    size_t bytes, uint64_t *offset)
{
	*offset = bytes ? symmetric_offset(job, buffer, bytes) : 0;
	if (likely(*offset != OFFSET_NONE))
		return alloc_require(job, call, buffer, bytes);
	peer_check(job, call, job->rank, buffer, bytes, WRITING);
	return JOB_FAILED;
}

struct buffer {
	const char *name;
	const void *start;
	size_t bytes;
	enum buffer_use {
		UNUSED, /* on this member, so it may be NULL */
		READ,
		WRITTEN
	} use;
};

int require_private(const struct group *group, const char *call, const struct buffer *buffer);

/* The same for a buffer that on a team may be anywhere, and then has OFFSET_PRIVATE. */
ALWAYS_INLINE int require_either(const struct group *group, const char *call, const char *name,
				 const void *start, size_t bytes, enum buffer_use use,
				 uint64_t *offset)
{
	*offset = bytes ? symmetric_offset(group->job, start, bytes) : 0;
	if (likely(*offset != OFFSET_NONE))
		return alloc_require(group->job, call, start, bytes);
	*offset = OFFSET_PRIVATE;
	return require_private(group, call, &(struct buffer){ name, start, bytes, use });
}

ALWAYS_INLINE int require_dest(const struct coll *coll, size_t bytes, uint64_t *offset)
{
	return require_either(coll->group, coll->call, "dest", coll->dest, bytes, WRITTEN, offset);
}

/* Of a table with a count of elements for each member, in bytes */
struct tally {
	size_t total, longest;
	struct slice ours;
	uint64_t hash;
};

int require_counts(const struct coll *coll, const size_t *counts, struct tally *tally);

static inline int require_rank(const char *call, const char *role, const struct group *group,
			       int rank)
{
	if (likely(rank >= 0 && rank < group->size))
		return 0;
	return job_fail(group->job, call, "%s %d is out of range (the %s has %d PEs)", role, rank,
			group->psync ? "active set" : "team", group->size);
}

static inline int require_local(struct job *job, const char *call, const char *name,
				const void *buffer, size_t bytes)
{
	if (bytes && !buffer)
		return job_fail(job, call, "%s is NULL", name);
	return alloc_require(job, call, buffer, bytes);
}

ALWAYS_INLINE bool ranges_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
	return a_bytes && b_bytes &&
	       ((uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes);
}

/* For the standard's collectives: some programs that do this never read the result. */
static inline int tolerate_overlap(const struct coll *coll)
{
	return job_tolerate(coll->group->job, LAPSE_OVERLAP, "the result may be wrong", coll->call,
			    "dest %p and source %p overlap", (void *)coll->dest,
			    (const void *)coll->source);
}

/* The other members use the rest of the @all bytes of @blocks while we use @block, for @ours. */
static inline bool is_misplaced(const char *blocks, size_t all, const char *block,
				struct slice ours)
{
	return ranges_overlap(blocks, all, block, ours.bytes) && block != blocks + ours.offset;
}

static inline int require_in_place(const struct coll *coll, const char *blocks, size_t all,
				   const char *block, struct slice ours)
{
	if (!is_misplaced(blocks, all, block, ours))
		return 0;
	return job_fail(coll->group->job, coll->call,
			"dest and source overlap; in place, pass block %d of %p, not %p",
			coll->group->rank, (const void *)blocks, (const void *)block);
}

/* The same where all blocks are of @bytes */
static inline int require_own_block(const struct coll *coll, const char *blocks, const char *block)
{
	return require_in_place(
		coll, blocks, coll->bytes * (size_t)coll->group->size, block,
		(struct slice){ coll->bytes * (size_t)coll->group->rank, coll->bytes });
}

#endif
