/* SPDX-License-Identifier: MIT */
/*
 * The collectives. Each is described once, in a struct coll. coll_init() checks that and picks a
 * list of steps, which coll_run() then does at once, or coll_post() leaves in the group's backlog.
 * A step that would have to wait returns false, and is called again later.
 *
 * Every collective starts with a barrier that carries a hash of the operation and its arguments.
 * PEs whose calls do not match thus fail at once, before any data moves. The steps depend on
 * nothing that this hash leaves out, so members may each use another form of one collective.
 *
 * The exception is a *dispute*: the calls differ, but each member has come to a lenient barrier.
 * Then the barrier completes, every member learns of the dispute, and the callers settle it.
 */
#ifndef SHMEMDEV_COLL_COLL_H
#define SHMEMDEV_COLL_COLL_H

#include "coll/combine.h"
#include "coll/group.h"
#include "route/route.h"

enum coll_op {
	/* Barriers that the library makes for its own ends, and the program's */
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
	COLL_EXCHANGE,
	COLL_SETTLE,
	/* @bytes is the length of one member's block. */
	COLL_BROADCAST,
	COLL_COLLECT,
	COLL_FCOLLECT,
	COLL_GATHER,
	COLL_SCATTER,
	COLL_ALLTOALL,
	/* @bytes is the size of an element. */
	COLL_ALLTOALLS,
	COLL_ALLTOALLV,
	COLL_ALLGATHERV,
	/* @bytes is the length of one member's result, or with counts the size of an element. */
	COLL_REDUCE,
	COLL_REDUCE_ROOT,
	COLL_REDUCE_SCATTER,
	COLL_REDUCE_SCATTERV,
	COLL_INSCAN,
	COLL_EXSCAN,
	COLL_OPS
};

/* The arguments of an all-to-all or an allgather with variable counts, in elements */
struct varying {
	size_t capacity, *received;
	const size_t *offsets, *counts;
	bool by_rows; /* set by its steps: all blocks have come by the scratch */
};

typedef void crew_part(struct coll *coll, int index, int count);

/* Threads that share the work of a reduction */
struct crew {
	/* Has each of them call @part. Returns when all have. */
	void (*share)(struct coll *coll, crew_part *part);
};

struct slice {
	size_t offset, bytes;
};

typedef bool coll_step(struct coll *coll);

struct coll {
	/* The description. Of @root and the union, only what the operation takes is set. */
	const char *call;
	enum coll_op op;
	int root;
	char *dest;
	const char *source;
	size_t bytes;
	union {
		bool to_root; /* a team's broadcast writes the root's dest, an active set's does not */
		struct {
			const struct combiner *combiner;
			const size_t *counts;
		};
		struct strides strides; /* counting elements, until coll_init() */
		struct varying varying;
	};

	/* Set by coll_init() */
	struct group *group;
	uint64_t detail; /* a further argument that all members must agree on */
	uint64_t signal; /* what an arrival adds to a counter */
	coll_step *const *step; /* the next; the list ends with NULL */
	int phase; /* within the current barrier */
	bool spinning; /* its caller has only just begun to wait, and will ask again at once */
	bool lenient; /* see coll_sync_leniently() */
	bool exposed; /* the source was private, and is now its copy in dest */
	int result; /* an error that leaves the group whole */
	uint64_t
		deadline; /* 0, or when a step must stop waiting for another host, and return false */
	const struct crew
		*crew; /* of a reduction: NULL or the job's, unless it is set afterwards */
	const struct staging *staging; /* if the steps are the stage's */

	/* For the steps */
	uint64_t aux;
	struct slice slice;
	void (*each_piece)(struct coll *coll, struct slice slice);
};

/* Counters hold arrivals in their low bits, and the sum of the arrivals' hashes above. */
#define ARRIVAL_MASK ((UINT64_C(1) << 20) - 1)

ALWAYS_INLINE uint64_t signal_of(uint64_t hash)
{
	return (hash & ~ARRIVAL_MASK) + 1;
}

ALWAYS_INLINE uint64_t coll_hash(enum coll_op op, uint64_t bytes, uint64_t detail)
{
	return hash_mix(hash_mix(hash_mix(1, op), bytes), detail);
}

ALWAYS_INLINE void coll_describe(struct coll *coll, const char *call, enum coll_op op, void *dest,
				 const void *source, size_t bytes)
{
	coll->call = call;
	coll->op = op;
	coll->dest = dest;
	coll->source = source;
	coll->bytes = bytes;
}

ALWAYS_INLINE void coll_bind(struct coll *coll, struct group *group)
{
	coll->group = group;
	coll->phase = 0;
	coll->spinning = false;
	coll->lenient = false;
	coll->exposed = false;
	coll->result = 0;
	coll->deadline = 0;
}

/* Describes and initialises one of the library's own barriers, for coll_sync(). */
ALWAYS_INLINE void coll_begin(struct coll *coll, const char *call, struct group *group,
			      enum coll_op op, uint64_t bytes, uint64_t detail)
{
	coll->call = call;
	coll->op = op;
	coll->bytes = bytes;
	coll->detail = detail;
	coll->signal = signal_of(coll_hash(op, bytes, detail));
	coll_bind(coll, group);
}

/* Those that return int give 0, JOB_FAILED, or the SHMEMX_ERR_ code of the collective. */

int coll_init(struct coll *coll, struct group *group);
/* First waits for the group's backlog. */
int coll_run(struct coll *coll);
/* Both in one, for the reductions: it is quicker for the smallest. */
int coll_reduce_now(struct coll *coll, struct group *group);

/* Copies @coll to the backlog, to run once the request @after is complete too. */
int coll_post(const struct coll *coll, uint64_t after, uint64_t *id);
/* Lets the backlog's first collective arrive at its first barrier. Bulk data moves later. */
int backlog_start(struct group *group);
/* Advances all backlogs, and returns whether any has work left. With @arm, they ring the PE's bell. */
bool backlogs_poll(struct job *job, bool arm);
/* Waits for all. In a recovery it first fails them, as the other members are about to forget them. */
int backlogs_drain(struct job *job, const char *call, bool abandon);

/* These take a collective that was begun. The second gives every member the @value of each. */
int coll_sync(struct coll *coll);
int coll_allgather_words(struct coll *coll, uint64_t value, uint64_t *all);
int coll_barrier(const char *call, struct group *group, enum coll_op op, uint64_t detail);

/* No SHMEMX_ERR_ code has this value. */
#define COLL_DISPUTED 1000
#define SIGNAL_OF_SETTLING signal_of(coll_hash(COLL_SETTLE, 0, 0))

/*
 * coll_sync() that returns COLL_DISPUTED, on every member, if their calls differ. Their next
 * barrier must then carry SIGNAL_OF_SETTLING. Only the living PEs of a tolerant job can dispute.
 */
ALWAYS_INLINE int coll_sync_leniently(struct coll *coll)
{
	int err;

	coll->lenient = true;
	err = coll_sync(coll);
	coll->lenient = false;
	return err;
}

/* Fails the job, and names a member whose call differs. Returns true, like group_break(). */
COLD bool coll_fail_mismatch(const struct coll *coll);

/* A split barrier. @coll must last until coll_await() has returned anything but a timeout. */
int coll_arrive(struct coll *coll, const char *call, struct group *group);
int coll_await(const char *call, struct group *group, uint64_t deadline);

/* Follows a team's last collective. Once it returns 0, nobody looks at our sync block any more. */
int coll_depart(struct coll *coll);

/* For a routine that cannot return @err. Returns 0 if the error handler says to go on. */
COLD int coll_raise(const char *call, const struct group *group, int err);

/* Wakes the members that sleep on the bell of @home, and the progress threads behind them. */
COLD void group_wake(const struct group *group);

ALWAYS_INLINE void group_ring(const struct group *group, struct sync_block *home)
{
	if (bell_is_armed(&home->bell))
		group_wake(group);
}

/*
 * The flat barrier's usual case, inlined: all members come soon, and in the same call. Whatever a
 * PE does between two barriers holds the others up, and here that is a few instructions.
 */
ALWAYS_INLINE bool fast_applies(const struct group *group)
{
	/* Pairs with the update in complete() in backlog.c. */
	return likely(!load_acquire(&group->slow));
}

/* Adds our signal to the epoch's counter, and returns that. The last to arrive wakes the others. */
ALWAYS_INLINE uint64_t flat_arrive(struct group *group, uint64_t signal)
{
	struct sync_block *home = group->home;
	uint64_t parity = group->epoch & 1, seen;
	uint64_t expected = group->expected[parity] + signal * (uint64_t)group->size;

	group->expected[parity] = expected;
	/* Releases our stores to, and acquires those of, every member: see the loads of the counter. */
	seen = fetch_add(&home->arrivals[parity], signal) + signal;
	if (!((seen ^ expected) & ARRIVAL_MASK))
		group_ring(group, home);
	return seen;
}

/* Spins until the epoch is over. If it returns false, coll_sync() must finish the wait. */
ALWAYS_INLINE bool fast_await(struct group *group, uint64_t epoch, const uint64_t *counter,
			      uint64_t expected)
{
	for (unsigned int spins = group->job->spins / 4; load_acquire(counter) != expected;
	     spins--) {
		if (unlikely(!spins))
			return false;
		cpu_relax();
	}
	group->epoch = epoch + 1;
	return true;
}

/* flat_arrive() and fast_await(), with nothing on the stack */
ALWAYS_INLINE bool fast_meet(struct group *group, uint64_t signal)
{
	struct sync_block *home = group->home;
	uint64_t epoch = group->epoch, *counter = &home->arrivals[epoch & 1];
	uint64_t expected = group->expected[epoch & 1] + signal * (uint64_t)group->size;

	group->expected[epoch & 1] = expected;
	if (fetch_add(counter, signal) + signal != expected)
		return fast_await(group, epoch, counter, expected);
	group->epoch = epoch + 1;
	group_ring(group, home);
	return true;
}

/* Arrives, unless we have. If it returns false, coll_sync() must finish the barrier. */
ALWAYS_INLINE bool fast_pass(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t epoch = group->epoch;

	coll->phase = coll->phase ? !fast_await(group, epoch, &group->home->arrivals[epoch & 1],
						group->expected[epoch & 1]) :
				    !fast_meet(group, coll->signal);
	return !coll->phase;
}

/* Arrives ahead of the barrier, so that private work overlaps the wait. Returns whether it did. */
ALWAYS_INLINE bool fast_arrive(struct coll *coll)
{
	if (!fast_applies(coll->group))
		return false;
	flat_arrive(coll->group, coll->signal);
	coll->phase = 1;
	return true;
}

/* In place of coll_sync() */
ALWAYS_INLINE int fast_sync(struct coll *coll)
{
	return fast_applies(coll->group) && fast_pass(coll) ? 0 : coll_sync(coll);
}

ALWAYS_INLINE int fast_sync_leniently(struct coll *coll)
{
	return fast_applies(coll->group) && fast_pass(coll) ? 0 : coll_sync_leniently(coll);
}

#endif
