/* SPDX-License-Identifier: MIT */
/* The collectives that leave different members with different parts of the data. */
#ifndef SHMEMDEV_SHARDS_H
#define SHMEMDEV_SHARDS_H

#include "coll/move.h"

/* In these three, @bytes is the length of one member's block. */
void coll_gather(const char *call, struct group *group, void *dest, const void *source,
		 size_t bytes, int root);
void coll_scatter(const char *call, struct group *group, void *dest, const void *source,
		  size_t bytes, int root);
void coll_reduce_scatter(const char *call, struct group *group, void *dest, const void *source,
			 size_t bytes, const struct combiner *combiner);

#define ROOT_ALL (-1)

/* A reduction with any combiner, to one @root or to ROOT_ALL. */
void coll_reduce_to(const char *call, struct group *group, void *dest, const void *source,
		    size_t bytes, const struct combiner *combiner, int root);

/* Returns 0, SHMEMX_ERR_OVERFLOW or the error of the group. */
int coll_alltoallv(const char *call, struct group *group, void *dest, const void *source,
		   size_t element, const struct varying *varying);

static inline int require_rank(const char *call, const char *role, const struct group *group,
			       int rank)
{
	if (rank < 0 || rank >= group->size)
		self_fail(call, "%s %d is out of range (the team has %d PEs)", role, rank,
			  group->size);
	return rank;
}

static inline void require_local(const char *call, const char *name, const void *buffer,
				 size_t bytes)
{
	if (bytes && !buffer)
		self_fail(call, "%s is NULL", name);
	alloc_require(call, buffer, bytes);
}

static inline bool ranges_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
	return a_bytes && b_bytes &&
	       ((uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes);
}

/* The other members use the rest of @blocks while we use @block. */
static inline void require_own_block(const char *call, const struct group *group,
				     const char *blocks, const char *block, size_t bytes)
{
	if (ranges_overlap(blocks, bytes * (size_t)group->size, block, bytes) &&
	    block != blocks + bytes * (size_t)group->rank)
		self_fail(call, "dest and source overlap; in place, pass block %d of %p, not %p",
			  group->rank, (const void *)blocks, (const void *)block);
}

#endif
