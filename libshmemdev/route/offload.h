/* SPDX-License-Identifier: MIT */
/* The ring route: turns an operation into descriptors. */
#ifndef SHMEMDEV_OFFLOAD_H
#define SHMEMDEV_OFFLOAD_H

#include "engine/submit.h"
#include "route/route.h"

/* Leaves the last descriptors in @request, unsubmitted, with room for a signal. */
void offload_copy(struct request *request, const struct transfer *transfer);

/* Whether the ring can do the atomic @op, or a put of one word, as a signal. */
bool offload_can_signal(const struct op *op);
void offload_signal(struct request *request, const struct peer *peer, const struct op *op);

/* Moves the data through a buffer of the library's, to keep a private one off the ring. Blocks. */
void offload_staged(struct request *request, const struct transfer *transfer, bool put);

#endif
