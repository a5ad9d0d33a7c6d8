/* SPDX-License-Identifier: MIT */
/*
 * A context's unfinished ring or network traffic. While it has any, its direct path is closed, so
 * that every operation can be held against the last fence.
 */
#ifndef SHMEMDEV_PENDING_H
#define SHMEMDEV_PENDING_H

#include "route/ctx.h"

void pending_add(struct ctx *ctx, ticket_t ticket, bool to_self);
/* Follows the issue of an operation that may not be done yet. */
void pending_add_remote(struct ctx *ctx);

/* The program is getting a pointer into another PE, and can then store there behind our back. */
void pending_expect_stores(const char *call);

/* Whether a direct operation would now overtake fenced traffic. Reopens the direct path if it can. */
bool pending_blocks_direct(struct ctx *ctx);

/* Whether one more small operation may queue behind the fence, as opposed to waiting for it. */
bool pending_may_follow(struct ctx *ctx);
/* Records such an operation: later direct ones must not overtake it either. */
void pending_follow(struct ctx *ctx, ticket_t ticket);
void pending_wait_for_fence(const char *call, struct ctx *ctx);

/* The slow halves of fence and quiet. */
COLD void pending_fence(const char *call, struct ctx *ctx);
COLD void pending_quiet(const char *call, struct ctx *ctx);
/* A quiet that is only a part of @call. */
COLD void pending_complete(const char *call, struct ctx *ctx);

#endif
