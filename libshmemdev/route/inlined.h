/* SPDX-License-Identifier: MIT */
/* Keeps the table that -DSHMEMX_INLINE code reads in step with the default context. */
#ifndef SHMEMDEV_INLINED_H
#define SHMEMDEV_INLINED_H

#include "route/peer.h"

/* Opens the first @direct of @peers, and closes the rest. */
void inlined_follow(const struct peer *peers, unsigned int direct);

#endif
