/* SPDX-License-Identifier: MIT */
/* Contexts: each numbers the PEs of a team, and says whether the direct path is open. */
#ifndef SHMEMDEV_ROUTE_CTX_H
#define SHMEMDEV_ROUTE_CTX_H

#include "engine/submit.h"
#include "route/peer.h"

#define CTX_SLOTS 4096 /* a power of two; slot 0 is SHMEM_CTX_INVALID */

struct ctx {
	/*
	 * For each enum access: PEs below this may take the direct path. Whatever needs to see every
	 * operation, such as the state before shmem_init, sets it to zero, and so costs the fast path
	 * no branch. An atomic whose old value is wanted counts as READING, which is closed more often.
	 */
	CACHE_ALIGNED unsigned int direct[2];
	const struct peer *peers; /* the team's table */
	size_t offload_bytes; /* the job's */
	struct job *job; /* NULL if the slot is free */

	/* See batch.h */
	void *maker; /* the thread that made it, if it has SHMEM_CTX_PRIVATE; or NULL */
	unsigned int holds; /* as @direct, for the operations that join a batch or pass it */
	bool batches;
	bool only_holds; /* nothing but batching closes its direct path */

	int npes;
	shmem_team_t team;
	enum shmemdev_priority priority; /* which ring it uses */

	/* See pending.c */
	bool orders_stores; /* not SHMEM_CTX_NOSTORE */
	bool remote; /* it may have traffic on the network */
	bool to_self; /* some of the traffic is for our own memory */
	unsigned int followers; /* operations queued behind the last fence */
	uint32_t getting; /* 0, or 1 + the deaths before its first get that no quiet has followed */
	uint64_t last; /* its last request on the ring, or 0 once that is seen to be complete */
	uint64_t fence; /* the request that a direct operation must wait for */
};

/* A context's handle is its slot here, and so means the same in all jobs of the process. */
struct contexts {
	struct ctx table[CTX_SLOTS];
	/* Guards the slots, the sessions, and all that decides a context's @direct. No wait holds it. */
	pthread_mutex_t lock;
	size_t slots_touched;
	int batching; /* how many contexts do */
	bool inlined; /* some code reads shmemx_direct_v1 */
	unsigned int inlined_open;
};

extern HIDDEN struct contexts contexts;

ALWAYS_INLINE struct ctx *ctx_of(shmem_ctx_t handle)
{
	size_t slot = (uintptr_t)handle % CTX_SLOTS;
	struct ctx *ctx = &contexts.table[slot];

	/* Or the compiler keeps the table and the slot in registers too, and a fast path runs out. */
	if (!__builtin_constant_p(slot))
		__asm__("" : "+r"(ctx));
	return ctx;
}

#define for_each_ctx(ctx) \
	for (struct ctx *ctx = contexts.table; ctx < contexts.table + contexts.slots_touched; ctx++)

/* With the lock: sets @direct, @holds and @only_holds to what the context's state allows. */
void ctx_update(struct ctx *ctx);

/* NULL if there is no free slot. The default context is made for SHMEM_TEAM_WORLD, and first. */
struct ctx *ctx_create(struct job *job, shmem_team_t team, const struct peer *peers, int npes,
		       long options);
/* These complete the contexts' operations first, unless the job has failed. */
int ctx_destroy(const char *call, struct ctx *ctx);
int ctx_destroy_on_team(const char *call, shmem_team_t team);

/* In a forked child: sends every operation to the slow path, which refuses it. */
void ctx_close_all(void);

/* NULL, after an error, if the context has no PE @pe. */
const struct peer *ctx_peer(const char *call, const struct ctx *ctx, int pe);

#endif
