/* SPDX-License-Identifier: MIT */
/* Streams: queues of work, each with a thread and a context. stream_work.h has the kinds of work. */
#ifndef SHMEMDEV_STREAM_H
#define SHMEMDEV_STREAM_H

#include <sched.h>

#include "route/ctx.h"
#include "shmemdev/streams.h"

/*
 * A stream's slot and a count of its work; 0 has been reached. The counts of a slot go on from one
 * stream to the next, so a mark stays valid for ever.
 */
typedef uint64_t mark_t;

/* The first member of each kind of work. The stream frees it. */
struct work {
	const char *call;
	/* Completes it. Returns 0, or an error for stream_synchronize(). */
	int (*run)(struct work *work, struct ctx *ctx);
	struct work *next;
};

/* The streams' threads run on the @spare CPUs, if there are any. */
void streams_open(const cpu_set_t *spare);
void streams_close(const char *call);

/* Says why, if it returns SHMEMX_STREAM_INVALID. */
shmemx_stream_t stream_create(const char *call, long options);
void stream_destroy(const char *call, shmemx_stream_t handle);

void stream_submit(shmemx_stream_t handle, struct work *work);
mark_t stream_end(const char *call, shmemx_stream_t handle);
int stream_synchronize(const char *call, shmemx_stream_t handle);

bool mark_is_known(mark_t mark);
bool mark_is_reached(mark_t mark);
void mark_wait(const char *call, mark_t mark);

#endif
