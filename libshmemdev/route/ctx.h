/* SPDX-License-Identifier: MIT */
/* Contexts: each numbers the PEs of a team, and says whether the direct path is open. */
#ifndef SHMEMDEV_CTX_H
#define SHMEMDEV_CTX_H

#include "engine/submit.h"
#include "route/peer.h"
#include "shmemdev/defs.h"

#define CTX_SLOTS 4096 /* a power of two; slot 0 is SHMEM_CTX_INVALID */

struct ctx {
	/*
	 * PEs below this may take the direct path. Whatever needs to see every operation, such as
	 * the state before shmem_init, sets it to zero, and so costs the fast path no branch.
	 */
	_Alignas(64) unsigned int direct;
	int npes; /* 0 if the slot is free */
	const struct peer *peers; /* the team's table */
	struct batch *batch; /* during a session that batches */
	shmem_team_t team;
	enum shmemdev_priority priority; /* which ring it uses */
	bool is_private; /* SHMEM_CTX_PRIVATE */

	/* See pending.h */
	bool orders_stores; /* not SHMEM_CTX_NOSTORE */
	bool remote; /* it may have traffic on the network */
	bool to_self; /* some of the traffic is for our own memory */
	unsigned int followers; /* operations queued behind the last fence */
	ticket_t last; /* its last request on the ring, or 0 once that is seen to be done */
	ticket_t fence; /* what a direct operation must wait for */
};

extern HIDDEN struct ctx ctx_table[CTX_SLOTS];

ALWAYS_INLINE struct ctx *ctx_of(shmem_ctx_t handle)
{
	return &ctx_table[(uintptr_t)handle % CTX_SLOTS];
}

void ctx_set_direct(struct ctx *ctx, unsigned int direct);
/* Sets @direct to what it is when the context has nothing pending. */
void ctx_reopen(struct ctx *ctx);

/* The lowest free slot, so the first is SHMEM_CTX_DEFAULT; SHMEM_CTX_INVALID if there is none. */
shmem_ctx_t ctx_create(shmem_team_t team, const struct peer *peers, int npes, long options);
void ctx_destroy(const char *call, struct ctx *ctx);
void ctx_destroy_on_team(const char *call, shmem_team_t team);

/* In a forked child: sends every operation to the slow path, which refuses it. */
void ctx_close_all(void);

/* Each fails the job unless its argument is valid. */
void ctx_require(const char *call, const struct ctx *ctx);
const struct peer *ctx_require_peer(const char *call, const struct ctx *ctx, int pe);

#endif
