/* SPDX-License-Identifier: MIT */
/* How the steps of a collective move data to and from a member. All are blocking. */
#ifndef SHMEMDEV_MOVE_H
#define SHMEMDEV_MOVE_H

#include "base/bulk.h"
#include "coll/scratch.h"
#include "mem/alloc_check.h"
#include "route/route.h"

static inline void move_count(const struct coll *coll, int rank, size_t bytes)
{
	if (unlikely(profile))
		profile_transfer(group_peer(coll->group, rank)->pe, bytes, false);
}

static inline void move_slowly(struct coll *coll, int rank, enum op_kind kind, void *dest,
			       const void *source, size_t bytes, const struct strides *strides)
{
	struct op op = { kind, coll->call, dest, source, bytes, .strides = strides };

	move_count(coll, rank, bytes * (strides ? strides->blocks : 1));
	route_to(group_peer(coll->group, rank), &op);
}

static inline void move_put(struct coll *coll, int rank, void *dest, const void *source,
			    size_t bytes)
{
	char *there;

	if (!peer_reach(group_peer(coll->group, rank), dest, bytes, &there)) {
		move_slowly(coll, rank, OP_PUT, dest, source, bytes, NULL);
		return;
	}
	move_count(coll, rank, bytes);
	copy_bytes(there, source, bytes);
}

/* move_put() of a long block, in a collective that writes @total bytes to that member. */
static inline void move_put_bulk(struct coll *coll, int rank, void *dest, const void *source,
				 size_t bytes, size_t total)
{
	char *there;

	if (!peer_reach(group_peer(coll->group, rank), dest, bytes, &there)) {
		move_slowly(coll, rank, OP_PUT, dest, source, bytes, NULL);
		return;
	}
	move_count(coll, rank, bytes);
	copy_bulk(there, source, bytes, total);
}

/* A member's data: where it lies if we can load from there, and otherwise a copy in @spare. */
static inline const void *move_view(struct coll *coll, int rank, const void *source, size_t bytes,
				    void *spare)
{
	char *there;

	if (peer_reach(group_peer(coll->group, rank), source, bytes, &there)) {
		move_count(coll, rank, bytes);
		return there;
	}
	move_slowly(coll, rank, OP_GET, spare, source, bytes, NULL);
	return spare;
}

static inline void move_get(struct coll *coll, int rank, void *dest, const void *source,
			    size_t bytes)
{
	const void *there = move_view(coll, rank, source, bytes, dest);

	if (there != dest)
		copy_bytes(dest, there, bytes);
}

/* The member @distance after us. Starting there spreads the traffic, and ends with ourselves. */
static inline int rank_after(const struct group *group, int distance)
{
	int rank = group->rank + distance;

	return rank < group->size ? rank : rank - group->size;
}

/*
 * Returns the symmetric offset, or 0 for no bytes. A scratch would accept a private @dest, but
 * whether a call is valid must not depend on its size.
 */
static inline uint64_t require_symmetric(const char *call, const void *dest, size_t bytes)
{
	uint64_t offset = bytes ? symmetric_offset(dest, bytes) : 0;

	if (unlikely(offset == OFFSET_NONE))
		peer_locate(call, self.rank, dest, bytes, WRITING);
	alloc_require(call, dest, bytes);
	return offset;
}

/* The first step of a reduction whose members read each other's sources. */
coll_step step_expose;

#endif
