/* SPDX-License-Identifier: MIT */
/*
 * The collectives. Each is a list of steps over a group. A step that would have to wait returns
 * false and is called again later, so one list serves whoever drives it.
 *
 * Every collective starts with a synchronisation that carries a hash of the operation and its
 * arguments. PEs whose calls do not match thus fail at once, before any data moves.
 */
#ifndef SHMEMDEV_COLL_H
#define SHMEMDEV_COLL_H

#include "coll/combine.h"
#include "coll/group.h"
#include "progress/wait.h"
#include "route/strides.h"

enum coll_op {
	COLL_BARRIER,
	COLL_INIT,
	COLL_FINALIZE,
	COLL_ALLOCATE,
	COLL_FREE,
	COLL_REALLOC,
	COLL_SPLIT,
	COLL_SPLIT_2D,
	COLL_SPLIT_COLOR,
	COLL_SPLIT_LEVEL,
	COLL_DESTROY,
	COLL_BREAKPOINT,
	COLL_BROADCAST,
	COLL_COLLECT,
	COLL_FCOLLECT,
	COLL_ALLTOALL,
	COLL_REDUCE,
	COLL_INSCAN,
	COLL_EXSCAN,
	COLL_GATHER,
	COLL_SCATTER,
	COLL_REDUCE_SCATTER,
	COLL_REDUCE_TO,
	COLL_ALLTOALLV,
};

/* The arguments of an all-to-all with variable counts, in elements */
struct varying {
	size_t capacity, *received;
	const size_t *offsets, *counts;
	bool by_rows; /* set by its steps: all blocks have come by the scratch */
};

struct coll;
typedef bool coll_step(struct coll *coll);

struct coll {
	struct group *group;
	const char *call;
	/* What all members must agree on; see describe_arguments() */
	enum coll_op op;
	uint64_t bytes, detail;

	uint64_t signal; /* what an arrival adds to a counter */
	coll_step *const *step;
	int phase; /* within the current synchronisation */
	bool spinning; /* its caller has only just begun to wait, and will ask again at once */

	char *dest;
	const char *source;
	union {
		struct {
			int root;
			bool to_root;
		};
		size_t share; /* of a collect: our own bytes */
		const struct strides *strides;
		const struct combiner *combiner;
		struct varying varying;
	};
	int span; /* of a reduction that climbs a tree of hosts: how many each sum covers */
	int result; /* of a collective that can fail without breaking the group */
};

/* Counters hold arrivals in their low bits, and the sum of the arrivals' hashes above. */
#define ARRIVAL_MASK ((UINT64_C(1) << 20) - 1)

ALWAYS_INLINE uint64_t coll_signal(enum coll_op op, uint64_t bytes, uint64_t detail)
{
	return (hash_mix(hash_mix(hash_mix(1, op), bytes), detail) & ~ARRIVAL_MASK) + 1;
}

/* The members after @spinning are left for the caller to set. */
ALWAYS_INLINE void coll_begin(struct coll *coll, const char *call, struct group *group,
			      enum coll_op op, uint64_t bytes, uint64_t detail)
{
	coll->group = group;
	coll->call = call;
	coll->op = op;
	coll->bytes = bytes;
	coll->detail = detail;
	coll->signal = coll_signal(op, bytes, detail);
	coll->phase = 0;
	coll->spinning = false;
}

/* Sets the buffers. Members must also agree on @dest_offset and @more. */
ALWAYS_INLINE void coll_set_buffers(struct coll *coll, void *dest, const void *source,
				    uint64_t dest_offset, uint64_t more)
{
	coll->dest = dest;
	coll->source = source;
	coll->signal = (hash_mix(hash_mix(coll->signal, dest_offset), more) & ~ARRIVAL_MASK) + 1;
}

/* The step that waits for all members. Their earlier stores are visible after it. */
coll_step step_sync;

/* Runs @steps, which end with NULL, to the end or until the group has an @error. */
void coll_run(struct coll *coll, coll_step *const *steps);
void coll_sync(struct coll *coll);

ALWAYS_INLINE void coll_barrier(const char *call, struct group *group, enum coll_op op,
				uint64_t bytes, uint64_t detail)
{
	struct coll coll;

	coll_begin(&coll, call, group, op, bytes, detail);
	coll_sync(&coll);
}

/* Gives every member the @value of each, in private memory. @coll has been begun. */
void coll_gather_words(struct coll *coll, uint64_t value, uint64_t *all);

/* A split barrier. @coll must last until coll_await() has returned anything but a timeout. */
void coll_arrive(struct coll *coll, const char *call, struct group *group);
int coll_await(const char *call, struct group *group, uint64_t deadline);

COLD void coll_fail_broken(const char *call, const struct group *group);

/* Follows a collective whose routine cannot return an error. */
ALWAYS_INLINE void coll_require_whole(const char *call, const struct group *group)
{
	if (unlikely(group->error))
		coll_fail_broken(call, group);
}

/* A wait_kind's @watch, for waits on sync blocks and mailboxes */
void coll_watch(const void *subject, uint64_t *first, uint64_t *last);

/* For waits whose subject is a struct coll */
extern const struct wait_kind coll_wait_kind;
NORETURN COLD void coll_fail_mismatch(const struct coll *coll);

/* A last barrier. Unless the group then has an @error, nobody looks at our sync block any more. */
void coll_disband(const char *call, struct group *group);

/* @dest is symmetric in all of these. @source need not be, though that is faster. */
void coll_broadcast(const char *call, struct group *group, void *dest, const void *source,
		    size_t bytes, int root, bool to_root);
void coll_collect(const char *call, struct group *group, void *dest, const void *source,
		  size_t bytes);
void coll_fcollect(const char *call, struct group *group, void *dest, const void *source,
		   size_t bytes);
void coll_alltoall(const char *call, struct group *group, void *dest, const void *source,
		   size_t bytes);
void coll_alltoalls(const char *call, struct group *group, void *dest, const void *source,
		    ptrdiff_t dst, ptrdiff_t sst, size_t nelems, size_t element);
/* @op is COLL_REDUCE, COLL_INSCAN or COLL_EXSCAN. */
void coll_reduce(const char *call, struct group *group, void *dest, const void *source,
		 size_t bytes, enum coll_op op, const struct combiner *combiner);

/* A reduction that threads share: one begins it, each does a part, and one calls coll_sync(). */
void coll_reduce_begin(struct coll *coll, const char *call, struct group *group, void *dest,
		       const void *source, size_t bytes, const struct combiner *combiner);
void coll_reduce_part(struct coll *coll, int part, int parts);

#endif
