/* SPDX-License-Identifier: MIT */
/* The network route: turns an operation on a PE of another host into the network's. */
#ifndef SHMEMDEV_REMOTE_H
#define SHMEMDEV_REMOTE_H

#include "net/net.h"
#include "route/route.h"

/* The places of the network are symmetric offsets, and these. */
#define PLACE_SYNC OFFSET_SYNC /* plus window_sync_offset() */
#define PLACE_MAIL (OFFSET_SYNC + OFFSET_STATICS) /* plus the offset from the first mailbox */

/* Collective. It does nothing on one host. */
void remote_open(const char *call);

/* Like route_slow(). With no @ctx, a put is done at the target by the next net_quiet(). */
uint64_t remote_do(struct ctx *ctx, const struct peer *peer, const struct op *op);

#endif
